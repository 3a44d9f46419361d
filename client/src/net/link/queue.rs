//! The state that callers and the driver share, under one short lock.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};

use slab::Slab;
use tokio::time::Instant;

use super::check::Check;
use super::outbox::Outbox;
use super::{Outcome, SMALL, Times, WokenCallers};
use crate::Error;
use crate::deadline::Deadline;

/// A request in the waiting line is numbered from here, so that no delivery is taken for its own.
const PARKED_NUMBERS: u64 = 1 << 63;

/// A request that the driver has yet to take over: a stretch of output, and the replies it is owed.
pub(super) struct Entry {
    pub(super) slot: usize,
    pub(super) len: usize,
    pub(super) replies: usize,
    /// When it began, and its deadline. Without them it has the link's timeout from the driver's
    /// next turn, which saves each caller a look at the clock.
    pub(super) deadline: Option<(Instant, Deadline)>,
}

/// An outcome on its way to a slot.
pub(super) struct Delivery {
    pub(super) slot: usize,
    pub(super) sequence: u64,
    pub(super) outcome: Outcome,
    pub(super) times: Times,
}

/// A request that waits for room.
struct Parked {
    slot: usize,
    batch: Outbox,
    replies: usize,
    deadline: Deadline,
}

struct Slot {
    /// Slots are reused as soon as a caller leaves, so a delivery must name its request too.
    sequence: u64,
    state: SlotState,
}

enum SlotState {
    Waiting(Waker),
    Done(Outcome, Times),
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) outbox: Outbox,
    pub(super) entries: Vec<Entry>,
    pub(super) cancelled: Vec<u64>,
    slots: Slab<Slot>,
    submitted: u64,
    /// How many requests the driver is done with.
    pub(super) settled: u64,
    /// Bytes that the driver has taken and not yet written.
    pub(super) backlog: usize,
    /// Callers that have been woken and have yet to run.
    pub(super) uncollected: usize,
    pub(super) woken: Option<Arc<WokenCallers>>,
    /// Set while the driver sleeps.
    pub(super) driver: Option<Waker>,
    /// The driver admits these itself, so none is overtaken or waits on another caller's task.
    waiting: BTreeMap<u64, Parked>,
    parked: u64,
    /// The slot of a fence that is still in the waiting line.
    next_fence: Option<usize>,
    /// Nothing more is queued until this many requests are settled.
    fence: u64,
    /// An AUTH for the driver to send.
    pub(super) check: Option<Check>,
    /// Tells the driver that the link before this one was overloaded.
    pub(super) start_slowly: bool,
    /// Why no more requests are taken.
    pub(super) closed: Option<Error>,
}

impl Queue {
    #[inline]
    pub(super) fn in_flight(&self) -> usize {
        (self.submitted - self.settled) as usize
    }

    #[inline]
    pub(super) fn unwritten(&self) -> usize {
        self.outbox.len() + self.backlog
    }

    /// Queues what `write` appends as one request, and returns the slot for its outcome.
    #[inline(always)]
    pub(super) fn submit(
        &mut self,
        write: impl FnOnce(&mut Outbox),
        replies: usize,
        deadline: Option<(Instant, Deadline)>,
        waker: Waker,
    ) -> usize {
        let state = SlotState::Waiting(waker);
        let slot = self.slots.insert(Slot { sequence: self.submitted, state });
        self.append(slot, write, replies, deadline);
        slot
    }

    #[inline(always)]
    fn append(
        &mut self,
        slot: usize,
        write: impl FnOnce(&mut Outbox),
        replies: usize,
        deadline: Option<(Instant, Deadline)>,
    ) {
        let before = self.outbox.len();
        write(&mut self.outbox);
        let len = self.outbox.len() - before;
        self.submitted += 1;
        self.entries.push(Entry { slot, len, replies, deadline });
    }

    /// Puts a request in line for room, and returns the slot for its outcome.
    pub(super) fn park(&mut self, batch: Outbox, replies: usize, deadline: Deadline) -> usize {
        let sequence = PARKED_NUMBERS + self.parked;
        self.parked += 1;
        let state = SlotState::Waiting(Waker::noop().clone());
        let slot = self.slots.insert(Slot { sequence, state });
        self.waiting.insert(sequence, Parked { slot, batch, replies, deadline });
        slot
    }

    /// Puts `ping` in line, and holds back what comes after it until it is answered. One that has
    /// yet to be sent does for all, so a stream of fences cannot pile up.
    pub(super) fn park_fence(&mut self, ping: Outbox, deadline: Deadline) {
        if self.next_fence.is_none() {
            self.next_fence = Some(self.park(ping, 1, deadline));
        }
    }

    #[inline]
    pub(super) fn is_fenced(&self) -> bool {
        self.settled < self.fence
    }

    #[inline]
    pub(super) fn has_parked(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(super) fn parked_len(&self) -> usize {
        self.waiting.len()
    }

    pub(super) fn is_parked(&self, slot: usize) -> bool {
        self.slots[slot].sequence >= PARKED_NUMBERS
    }

    pub(super) fn has_succeeded(&self, slot: usize) -> bool {
        matches!(&self.slots[slot].state, SlotState::Done(outcome, _) if outcome.is_clean())
    }

    /// Queues the requests that have waited longest, for as long as there is room.
    #[inline]
    pub(super) fn unpark(&mut self, now: Instant, has_room: impl Fn(&Self) -> bool) {
        while self.has_parked()
            && has_room(self)
            && let Some((_, Parked { slot, batch, replies, deadline })) = self.waiting.pop_first()
        {
            self.slots[slot].sequence = self.submitted;
            self.append(slot, |outbox| outbox.append(batch), replies, Some((now, deadline)));
            if self.next_fence.take_if(|fence| *fence == slot).is_some() {
                self.fence = self.submitted;
                self.detach(slot);
            }
        }
    }

    /// Takes the outcome and frees the slot, or notes whom to wake.
    #[inline]
    pub(super) fn collect(&mut self, slot: usize, waker: &Waker) -> Poll<(Outcome, Times)> {
        if let SlotState::Waiting(known) = &mut self.slots[slot].state {
            known.clone_from(waker);
            return Poll::Pending;
        }
        self.release(slot).map_or(Poll::Pending, Poll::Ready)
    }

    /// Frees the slot. A request that is still unsent will now never be sent.
    #[inline]
    pub(super) fn release(&mut self, slot: usize) -> Option<(Outcome, Times)> {
        let Slot { sequence, state } = self.slots.remove(slot);
        match state {
            SlotState::Waiting(_) => {
                if self.waiting.remove(&sequence).is_none() {
                    self.cancelled.push(sequence);
                }
                None
            }
            SlotState::Done(outcome, times) => {
                self.uncollected -= 1;
                self.woken.iter().for_each(|woken| woken.leave());
                Some((outcome, times))
            }
        }
    }

    /// Frees the slot and leaves the request to be sent.
    pub(super) fn detach(&mut self, slot: usize) {
        self.slots.remove(slot);
    }

    /// Stores an outcome, and returns whom to wake once the lock is released.
    #[inline]
    pub(super) fn deliver(&mut self, delivery: Delivery) -> Option<Waker> {
        let slot =
            self.slots.get_mut(delivery.slot).filter(|slot| slot.sequence == delivery.sequence)?;
        match mem::replace(&mut slot.state, SlotState::Done(delivery.outcome, delivery.times)) {
            SlotState::Waiting(waker) => {
                self.uncollected += 1;
                Some(waker)
            }
            SlotState::Done(..) => None,
        }
    }

    pub(super) fn shrink(&mut self) {
        self.outbox.shrink();
        self.entries.shrink_to(SMALL);
        self.cancelled.shrink_to(SMALL);
        if self.slots.capacity() > SMALL {
            self.slots.shrink_to_fit();
        }
    }
}
