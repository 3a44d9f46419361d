//! Waiting for a turn in a full pool.

use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::timeout;

use crate::error::Cause;
use crate::ledger::{Grant, Ledger, Purpose, Ticket};
use crate::shared::Shared;
use crate::slot::{Occupied, Slot};
use crate::{Error, Manager};

type Turn<M> = Result<Grant<<M as Manager>::Connection>, Error<<M as Manager>::Error>>;

/// Waits for a slot. Moves `now` to the end of the wait.
pub(crate) async fn wait<M: Manager>(shared: &Shared<M>, now: &mut Duration) -> Turn<M> {
    let mut waiter = Waiter { shared, since: *now, now, ticket: None };
    let limit = shared.config.checkout_timeout;
    if limit.is_zero() || shared.config.max_open == 0 {
        return waiter.give_up();
    }
    match timeout(limit, poll_fn(|cx| waiter.poll(cx))).await {
        Ok(turn) => turn,
        Err(_) => waiter.give_up(),
    }
}

struct Waiter<'a, M: Manager> {
    shared: &'a Shared<M>,
    since: Duration,
    now: &'a mut Duration,
    ticket: Option<Ticket>,
}

impl<M: Manager> Waiter<'_, M> {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Turn<M>> {
        let shared = self.shared;
        let Some(ticket) = self.ticket else {
            let mut ledger = shared.ledger.lock();
            if let Some(grant) = ledger.take(self.since, &shared.config) {
                shared.unlock_and_top_up(ledger);
                return Poll::Ready(Ok(grant));
            }
            if ledger.closed {
                return Poll::Ready(Err(Error(Cause::Closed)));
            }
            self.ticket = Some(ledger.enqueue(cx.waker().clone()));
            return Poll::Pending;
        };
        *self.now = shared.now();
        let mut ledger = shared.ledger.lock();
        if let Some(waker) = ledger.waker(ticket) {
            waker.clone_from(cx.waker());
            return Poll::Pending;
        }
        Poll::Ready(self.leave(&mut ledger).ok_or(Error(Cause::Closed)))
    }

    fn give_up(&mut self) -> Turn<M> {
        let shared = self.shared;
        let mut ledger = shared.ledger.lock();
        if let Some(grant) = self.leave(&mut ledger) {
            return Ok(grant);
        }
        if ledger.closed {
            return Err(Error(Cause::Closed));
        }
        ledger.totals.timeouts += 1;
        let opening = ledger.held(Purpose::Dial);
        Err(Error(match &ledger.dial_failure {
            // A larger pool would not have helped, so name the real cause.
            Some((at, failure)) if opening > 0 || *at > self.since => {
                Cause::Behind(failure.clone())
            }
            _ => Cause::Exhausted {
                max_open: shared.config.max_open,
                opening,
                timeout: shared.config.checkout_timeout,
            },
        }))
    }

    fn leave(&mut self, ledger: &mut Ledger<M::Connection>) -> Option<Grant<M::Connection>> {
        ledger.leave(self.ticket.take()?, self.now.saturating_sub(self.since))
    }
}

impl<M: Manager> Drop for Waiter<'_, M> {
    fn drop(&mut self) {
        if self.ticket.is_none() {
            return;
        }
        let shared = self.shared;
        *self.now = shared.now();
        let grant = self.leave(&mut shared.ledger.lock());
        match grant {
            Some(Grant::Connection(entry) | Grant::Expired(entry, _)) => {
                Occupied::lent(shared, entry).put_back()
            }
            Some(Grant::Vacancy) => drop(Slot::adopt(shared, Purpose::Dial)),
            None => {}
        }
    }
}
