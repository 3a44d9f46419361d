//! A caller's claim on the outcome of its request.

use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::{Link, Outcome, Times, wake_driver};

/// Dropping it before it has given the outcome cancels the request if it is still
/// unsent, and otherwise has its reply thrown away.
pub(crate) struct Ticket {
    link: Arc<Link>,
    slot: Option<usize>,
}

impl Ticket {
    #[inline]
    pub(super) fn new(link: Arc<Link>, slot: usize) -> Self {
        Self { link, slot: Some(slot) }
    }

    pub(crate) fn link(&self) -> &Arc<Link> {
        &self.link
    }

    /// Whether the outcome has been taken.
    #[inline]
    pub(crate) fn is_spent(&self) -> bool {
        self.slot.is_none()
    }

    /// Whether an outcome without errors is waiting to be taken.
    pub(crate) fn has_succeeded(&self) -> bool {
        self.slot.is_some_and(|slot| self.link.queue.lock().has_succeeded(slot))
    }

    /// Takes the request back if it still waits for room.
    pub(super) fn withdraw(&mut self) -> bool {
        let mut queue = self.link.queue.lock();
        let parked = self.slot.take_if(|slot| queue.is_parked(*slot));
        parked.map(|slot| queue.release(slot)).is_some()
    }

    #[cold]
    fn cancel(&self, slot: usize) {
        let mut queue = self.link.queue.lock();
        let outcome = queue.release(slot);
        // A link that is draining may have been waiting for this request alone.
        if outcome.is_none() && queue.closed.is_some() {
            wake_driver(queue);
        }
    }

    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<(Outcome, Times)> {
        let Some(slot) = self.slot else { return Poll::Pending };
        let ended = ready!(self.link.queue.lock().collect(slot, cx.waker()));
        self.slot = None;
        Poll::Ready(ended)
    }
}

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        if let Some(slot) = self.slot {
            self.cancel(slot);
        }
    }
}
