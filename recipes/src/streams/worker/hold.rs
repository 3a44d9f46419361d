//! The entries that a worker answers for.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use parking_lot::Mutex;
use respire::{Error, ErrorKind, Result, StreamId};
use tokio::sync::{mpsc, oneshot, watch};

use super::group::{Group, Release};
use super::keeper::{Keeper, Note};

#[derive(Debug)]
pub(super) struct Shared {
    pub(super) group: Group,
    /// From when an entry is read until the server knows its outcome.
    pub(super) held: Mutex<HashSet<StreamId>>,
}

/// A handle on the keeper, which ends after the last of these.
#[derive(Clone, Debug)]
pub(super) struct Holds(Arc<Handle>);

#[derive(Debug)]
struct Handle {
    shared: Arc<Shared>,
    /// The reader flushes at every sweep and reads no more until that works, which bounds this.
    notes: mpsc::UnboundedSender<Note>,
    /// Has a receiver for each handler that is running.
    handlers: watch::Sender<()>,
}

impl Holds {
    pub(super) fn start(group: Group) -> Self {
        let shared = Arc::new(Shared { group, held: Mutex::default() });
        let (notes, inbox) = mpsc::unbounded_channel();
        tokio::spawn(Keeper::new(shared.clone()).run(inbox));
        Self(Arc::new(Handle { shared, notes, handlers: watch::Sender::new(()) }))
    }

    pub(super) fn group(&self) -> &Group {
        &self.0.shared.group
    }

    /// Holds an entry that has been given out `deliveries` times, unless it is held already.
    pub(super) fn hold(&self, id: StreamId, deliveries: u64) -> Option<Hold> {
        let is_new = self.0.shared.held.lock().insert(id);
        is_new.then(|| Hold {
            holds: self.clone(),
            id,
            deliveries,
            delay: Duration::ZERO,
            done: false,
        })
    }

    pub(super) async fn flush(&self) -> Result<()> {
        let (reply, outcome) = oneshot::channel();
        self.tell(Note::Flush(reply));
        outcome.await.map_err(|_| {
            Error::new(ErrorKind::Closed, "the runtime that started the worker has shut down")
        })?
    }

    /// A handler counts as running until it drops this.
    pub(super) fn enter_handler(&self) -> watch::Receiver<()> {
        self.0.handlers.subscribe()
    }

    /// Waits until no handler is running, and the server knows how each one ended.
    pub(super) async fn come_to_rest(&self) -> Result<()> {
        self.0.handlers.closed().await;
        self.flush().await
    }

    fn tell(&self, note: Note) {
        // Without a keeper nothing is renewed either, so other workers take the entry over.
        let _ = self.0.notes.send(note);
    }
}

/// Keeps other workers away from an entry. Dropping it hands the entry back.
#[derive(Debug)]
pub(super) struct Hold {
    holds: Holds,
    id: StreamId,
    deliveries: u64,
    delay: Duration,
    done: bool,
}

impl Hold {
    pub(super) fn deliveries(&self) -> u64 {
        self.deliveries
    }

    /// From here on, handing the entry back is a failure, which counts and delays it.
    pub(super) fn give_out(&mut self) {
        let group = self.holds.group();
        self.deliveries += 1;
        if self.deliveries < group.max_deliveries {
            self.delay = group.retry_after;
        }
    }

    pub(super) fn ack(mut self) {
        self.done = true;
    }

    pub(super) async fn bury(self, reason: &str) -> Result<()> {
        // Handing back an entry that is no longer pending does nothing.
        self.holds.group().bury(self.id, self.deliveries, reason).await
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let Self { id, deliveries, delay, done, .. } = *self;
        let release = Release { id, deliveries, delay };
        self.holds.tell(if done { Note::Ack(id) } else { Note::Release(release) });
    }
}
