//! Waiting for a turn in a full pool.
//!
//! A timer for every wait would cost as much as the rest of the wait, so the background task times them all. A waiter
//! sets its own only where that task is not on its runtime, since another runtime may stand still.

use std::time::Duration;

use parking_lot::MutexGuard;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::error::Cause;
use crate::ledger::{Grant, Ledger, Purpose};
use crate::queue::Ticket;
use crate::shared::Shared;
use crate::slot::pass_on;
use crate::{Error, Manager};

/// Timing shorter waits would wake an idle pool too often.
const SHORTEST_SHARED_TIMEOUT: Duration = Duration::from_millis(100);

/// A checkout's place in the queue. Dropping it passes on a turn that it did not use.
pub(crate) struct Waiter<'a, M: Manager> {
    shared: &'a Shared<M>,
    ticket: Option<Ticket>,
    turn: oneshot::Receiver<Grant<M::Connection>>,
    needs_timer: bool,
}

impl<'a, M: Manager> Waiter<'a, M> {
    /// Joins the queue of a ledger that has no slot to give, unless the wait that began at `since` is over.
    pub(crate) fn join(
        shared: &'a Shared<M>,
        mut ledger: MutexGuard<'_, Ledger<M::Connection>>,
        since: Duration,
        now: Duration,
    ) -> Result<Self, Error<M::Error>> {
        let (max_open, timeout) = (shared.config.max_open, shared.config.checkout_timeout);
        if ledger.closed {
            return Err(Error(Cause::Closed));
        }
        if max_open == 0 || now.saturating_sub(since) >= timeout {
            ledger.totals.timeouts += 1;
            let opening = ledger.held(Purpose::Dial);
            return Err(Error(match &ledger.dial_failure {
                // A larger pool would not have helped, so name the real cause.
                Some((at, failure)) if opening > 0 || *at > since => Cause::Behind(failure.clone()),
                _ => Cause::Exhausted { max_open, opening, timeout },
            }));
        }
        let (ticket, turn) = ledger.enqueue(now);
        let timed_on = ledger.timed_on.filter(|_| now == since);
        drop(ledger);
        let needs_timer = timed_on.is_none()
            || timed_on != Handle::try_current().ok().map(|runtime| runtime.id());
        Ok(Self { shared, ticket: Some(ticket), turn, needs_timer })
    }

    /// `None` if the time is up, the pool has closed or the task that timed the wait is gone.
    pub(crate) async fn turn(mut self, waited: Duration) -> Option<Grant<M::Connection>> {
        let turn = if self.needs_timer {
            let limit = self.shared.config.checkout_timeout.saturating_sub(waited);
            Box::pin(timeout(limit, &mut self.turn)).await.ok()?
        } else {
            (&mut self.turn).await
        };
        self.ticket = None;
        turn.ok()
    }
}

impl<M: Manager> Drop for Waiter<'_, M> {
    fn drop(&mut self) {
        let Some(ticket) = self.ticket else { return };
        let now = self.shared.now();
        self.turn.close();
        self.shared.ledger.lock().leave(ticket, now);
        if let Ok(grant) = self.turn.try_recv() {
            pass_on(self.shared, grant);
        }
    }
}

/// Ends each wait when its time is up.
pub(crate) async fn time_waits<M: Manager>(shared: &Shared<M>) {
    let limit = shared.config.checkout_timeout;
    if limit < SHORTEST_SHARED_TIMEOUT {
        return;
    }
    shared.ledger.lock().timed_on = Some(Handle::current().id());
    loop {
        let now = shared.now();
        let (overdue, longest_wait) = {
            let mut ledger = shared.ledger.lock();
            (ledger.dismiss(now, limit), ledger.longest_wait(now))
        };
        drop(overdue);
        // All waits have the same limit, so nobody who joins during this sleep is due before its end.
        sleep(limit - longest_wait.unwrap_or_default()).await;
    }
}
