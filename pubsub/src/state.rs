//! The registry under its lock, joined to the inboxes and tasks that it affects.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::Waker;

use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::Notify;

use crate::Options;
use crate::batch::Batch;
use crate::frame::Frame;
use crate::inbox::Inbox;
use crate::registry::{Effect, LinkId, ReaderId, Registry};

/// What a hub's handles share with its task.
pub(crate) struct Shared {
    state: Mutex<State>,
    /// Whether the task exists. It dies with its runtime, and the next use starts another.
    pub(crate) running: AtomicBool,
    pub(crate) options: Options,
}

/// A reader's end of the hub. Its lock is taken after the state's, never before.
pub(crate) struct Mailbox {
    pub(crate) inbox: Mutex<Inbox>,
    /// Wakes the reader's calls to subscribe.
    pub(crate) progress: Notify,
}

struct Recipient {
    mailbox: Arc<Mailbox>,
    /// Which of the frames in hand are for it.
    staged: Vec<Range<usize>>,
}

pub(crate) struct State {
    pub(crate) registry: Registry,
    pub(crate) closed: bool,
    pub(crate) driver: Option<Waker>,
    recipients: Vec<Option<Recipient>>,
    staged: Vec<ReaderId>,
    links: Vec<Option<Waker>>,
    wakers: SmallVec<[Waker; 2]>,
    progressed: Vec<Arc<Mailbox>>,
}

impl Shared {
    pub(crate) fn new(options: Options) -> Self {
        let state = State {
            registry: Registry::new(options.timeout),
            closed: false,
            driver: None,
            recipients: Vec::new(),
            staged: Vec::new(),
            links: Vec::new(),
            wakers: SmallVec::new(),
            progressed: Vec::new(),
        };
        Self { state: Mutex::new(state), running: AtomicBool::new(false), options }
    }

    /// Runs `change` under the lock, and wakes whom it concerns outside it.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        state.apply_effects();
        let wakers = std::mem::take(&mut state.wakers);
        let progressed = std::mem::take(&mut state.progressed);
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
        progressed.iter().for_each(|mailbox| mailbox.progress.notify_waiters());
        result
    }

    pub(crate) fn close(&self) {
        self.update(|state| {
            state.closed = true;
            state.wake_all();
        });
    }
}

/// The entry of a table that is indexed by the registry's ids.
fn entry<T>(table: &mut Vec<Option<T>>, id: usize) -> &mut Option<T> {
    if table.len() <= id {
        table.resize_with(id + 1, || None);
    }
    &mut table[id]
}

impl State {
    pub(crate) fn add_reader(&mut self, buffer: usize) -> (ReaderId, Arc<Mailbox>) {
        let inbox = Mutex::new(Inbox::new(buffer, self.closed));
        let mailbox = Arc::new(Mailbox { inbox, progress: Notify::new() });
        let reader = self.registry.add_reader();
        let recipient = Recipient { mailbox: mailbox.clone(), staged: Vec::new() };
        *entry(&mut self.recipients, reader) = Some(recipient);
        (reader, mailbox)
    }

    pub(crate) fn remove_reader(&mut self, reader: ReaderId) {
        self.registry.remove_reader(reader);
        if let Some(Recipient { mailbox, .. }) = self.recipients[reader].take() {
            *mailbox.inbox.lock() = Inbox::new(0, true);
            self.progressed.push(mailbox);
        }
    }

    /// Wakes `waker` when `link` has something to transmit.
    pub(crate) fn watch_link(&mut self, link: LinkId, waker: &Waker) {
        entry(&mut self.links, link).get_or_insert_with(|| waker.clone()).clone_from(waker);
    }

    /// Wakes the task, every reader and every call, to find the hub closed or its task gone.
    pub(crate) fn wake_all(&mut self) {
        self.wakers.extend(self.driver.take());
        for Recipient { mailbox, .. } in self.recipients.iter().flatten() {
            let mut inbox = mailbox.inbox.lock();
            inbox.closed = self.closed;
            self.wakers.extend(inbox.waker.take());
            self.progressed.push(mailbox.clone());
        }
    }

    /// Delivers the messages at the start of `frames`, taking each inbox's lock once. Gives how
    /// many there were.
    pub(crate) fn deliver(&mut self, link: LinkId, frames: &[Frame]) -> usize {
        let message = |at: usize| match frames.get(at) {
            Some(Frame::Message(message)) => Some(message),
            _ => None,
        };
        let mut end = 0;
        while let Some(first) = message(end) {
            let (start, topic) = (end, first.topic());
            let (readers, test) = self.registry.audience(link, topic);
            end += 1;
            match test {
                Some(passes) if !passes(first.channel()) => continue,
                Some(_) => {}
                None => {
                    while message(end).is_some_and(|next| next.topic() == topic) {
                        end += 1;
                    }
                }
            }
            for reader in readers {
                let Some(recipient) = &mut self.recipients[reader] else { continue };
                if recipient.staged.is_empty() {
                    self.staged.push(reader);
                }
                match recipient.staged.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => recipient.staged.push(start..end),
                }
            }
        }
        if end > 0 {
            // Gaps that earlier frames gave rise to come first.
            self.apply_effects();
        }
        let recipient = |reader: &ReaderId| self.recipients[*reader].as_ref();
        let staged = |reader: &ReaderId| recipient(reader).map_or(&[][..], |it| &it.staged);
        for alike in self.staged.chunk_by(|one, other| staged(one) == staged(other)) {
            let messages = staged(&alike[0]).iter().cloned().flatten().filter_map(message);
            let batch = if alike.len() > 1 { Batch::of(messages.clone()) } else { None };
            for reader in alike {
                let Some(recipient) = recipient(reader) else { continue };
                let mut inbox = recipient.mailbox.inbox.lock();
                if let Some(gap) = self.registry.take_owed(*reader) {
                    inbox.push_gap(gap);
                }
                if !batch.as_ref().is_some_and(|batch| inbox.try_share(batch)) {
                    inbox.push(messages.clone());
                }
                self.wakers.extend(inbox.waker.take());
            }
        }
        for reader in self.staged.drain(..) {
            self.recipients[reader].iter_mut().for_each(|recipient| recipient.staged.clear());
        }
        end
    }

    fn apply_effects(&mut self) {
        if self.registry.effects.is_empty() {
            return;
        }
        for effect in std::mem::take(&mut self.registry.effects) {
            let mailbox = |reader: ReaderId| self.recipients[reader].as_ref().map(|it| &it.mailbox);
            match effect {
                Effect::Gap(reader, gap) => {
                    if let Some(mailbox) = mailbox(reader) {
                        let mut inbox = mailbox.inbox.lock();
                        inbox.push_gap(gap);
                        self.wakers.extend(inbox.waker.take());
                    }
                }
                Effect::Progress(reader) => {
                    let is_new = |mailbox: &&Arc<Mailbox>| {
                        !self.progressed.last().is_some_and(|last| Arc::ptr_eq(last, mailbox))
                    };
                    self.progressed.extend(mailbox(reader).filter(is_new).cloned());
                }
                Effect::Transmit(link) => self.wakers.extend(entry(&mut self.links, link).take()),
                Effect::Place => self.wakers.extend(self.driver.take()),
            }
        }
    }
}
