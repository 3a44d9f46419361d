//! The connection that a lease or a watch holds, and what is known of its state.
//!
//! A healthy call goes straight onto `inline_link`. For any other, the retry loop calls `connect` and
//! `before_sending` for each attempt, and then `after_attempt`.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};
use respire_resp::Command;
use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::answer::Answer;
use super::request::{Request, Shape};
use super::retry::{Fate, Setback};
use super::transaction::try_multi;
use super::{Attempts, ChosenNode};
use crate::deadline::Deadline;
use crate::net::link::{Link, Outcome, Ticket};
use crate::net::node::{Node, PooledLink};
use crate::spec::Session;
use crate::{Error, ErrorKind, Result};

#[derive(Default)]
pub(crate) struct LeaseState {
    pub(super) chosen: Option<Arc<ChosenNode>>,
    held: Mutex<Option<Arc<Held>>>,
    /// Held by the one call that is checking the connection out.
    connecting: tokio::sync::Mutex<()>,
    closed: AtomicBool,
    watch: Option<Mutex<Watch>>,
    /// A pipelined WATCH whose reply has not been looked at.
    unconfirmed: Mutex<Option<Ticket>>,
    /// Held by each call that the retry loop sends, and for writing by one that must be alone in flight.
    traffic: RwLock<()>,
    /// Each job in the retry loop holds a clone, so that no later one overtakes it.
    pub(super) jobs_in_loop: Arc<()>,
}

pub(super) struct Held {
    node: Arc<Node>,
    pooled: PooledLink,
    /// Whether the server takes MULTI. It is tried first, since the trial would clear a WATCH.
    pub(super) multi: Result<()>,
    /// For a watch that has followed ASK: the keys that are known to have moved to `node`.
    migrated: Option<Vec<Vec<u8>>>,
}

/// How far one run of a `watch` closure has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Watch {
    /// WATCH is sent without waiting for its reply.
    pipelined: bool,
    /// No more transactions are taken.
    spent: bool,
    /// EXEC was answered, which cleared the watches.
    cleared: bool,
    pub(crate) conflict: bool,
    /// Something may have been written.
    wrote: bool,
    /// The transaction has begun and is not known to have failed. Its caller may have dropped it.
    committing: bool,
    /// The link was lost, or the server refused for a passing reason.
    interrupted: bool,
    ended: bool,
}

/// A permit to send one request on a leased connection.
#[expect(dead_code, reason = "the guards are held, not read")]
pub(super) enum Permit<'a> {
    Shared(RwLockReadGuard<'a, ()>),
    Alone(RwLockWriteGuard<'a, ()>),
}

/// A permit to queue a job without waiting. A watch cannot end while it is held.
pub(super) struct InlinePermit<'a> {
    _traffic: RwLockReadGuard<'a, ()>,
    watch: Option<MutexGuard<'a, Watch>>,
}

impl InlinePermit<'_> {
    pub(super) fn queued(self, shape: Shape, requests: &[&mut Request]) {
        let Some(mut watch) = self.watch else { return };
        if shape == Shape::Transaction {
            (watch.spent, watch.committing) = (true, true);
        } else {
            watch.wrote |= requests.iter().any(|request| !request.spec().read_only);
        }
    }
}

impl Held {
    pub(super) fn link(&self) -> &Arc<Link> {
        &self.pooled.link
    }

    /// Whether ASKING must go before each command.
    pub(super) fn is_asking(&self) -> bool {
        self.migrated.is_some()
    }
}

impl Watch {
    /// Whether the closure was interrupted before anything can have been written.
    pub(crate) fn may_restart(&self) -> bool {
        self.interrupted && !self.wrote && !self.committing
    }
}

impl LeaseState {
    pub(crate) fn new(chosen: Option<Arc<ChosenNode>>) -> Arc<Self> {
        Arc::new(Self { chosen, ..Self::default() })
    }

    pub(crate) fn for_watch(chosen: Option<Arc<ChosenNode>>, pipelined: bool) -> Arc<Self> {
        let watch = Some(Mutex::new(Watch { pipelined, ..Watch::default() }));
        Arc::new(Self { chosen, watch, ..Self::default() })
    }

    pub(super) fn is_watch(&self) -> bool {
        self.watch.is_some()
    }

    pub(super) fn node(&self) -> Option<Arc<Node>> {
        self.held().map(|held| held.node.clone())
    }

    fn held(&self) -> Option<Arc<Held>> {
        self.held.lock().clone()
    }

    pub(crate) fn mark_unchanged(&self) {
        self.held().inspect(|held| held.pooled.set_dirty(false));
    }

    /// Closes the connection, and refuses later calls.
    pub(crate) fn close(&self) {
        self.closed.store(true, Relaxed);
        self.held().inspect(|held| held.link().abort(closed()));
    }

    pub(super) fn check_open(&self) -> Result<()> {
        if self.update(|_| ()).ended {
            return Err(Error::usage("the `watch` that gave this handle has ended"));
        }
        if self.closed.load(Relaxed) { Err(closed()) } else { Ok(()) }
    }

    /// The held link, unless plain requests must first be checked or wait for something.
    pub(super) fn inline_link(&self, shape: Shape) -> Option<(Arc<Link>, InlinePermit<'_>)> {
        let (held, _traffic) = (self.held()?, self.traffic.try_read().ok()?);
        // After a raw MULTI the replies are QUEUED, which only the retry loop looks for.
        let may_be_in_multi = !self.is_watch() && held.pooled.is_dirty();
        let must_wait = Arc::strong_count(&self.jobs_in_loop) > 1
            || held.node.are_writes_paused()
            || (shape == Shape::Transaction && !self.is_watch_confirmed());
        let watch = self.watch.as_ref().map(Mutex::lock);
        let is_spent = watch.as_ref().is_some_and(|watch| watch.spent);
        let is_healthy = !(may_be_in_multi || must_wait || is_spent || held.is_asking());
        is_healthy.then(|| (held.link().clone(), InlinePermit { _traffic, watch }))
    }

    /// Notes that a transaction which was queued inline has run.
    pub(super) fn committed(&self) {
        self.update(|watch| (watch.wrote, watch.cleared) = (true, true));
    }

    /// Checks a link out of `node`'s pool, unless one is held already. `migrated` is a request
    /// that ASK has sent to `node`.
    pub(super) async fn connect(
        &self,
        node: &Arc<Node>,
        migrated: Option<&Request>,
        attempts: &Attempts,
    ) -> Result<Arc<Held>> {
        self.check_open()?;
        if let Some(held) = self.held() {
            return Ok(held);
        }
        let _connecting = self.connecting.lock().await;
        if let Some(held) = self.held() {
            return Ok(held);
        }
        let pooled = Box::pin(node.checkout(attempts.give_up)).await?;
        let multi = match Box::pin(try_multi(&pooled.link, attempts)).await {
            Err(error) if !is_about_multi(&error) => return Err(error),
            multi => multi,
        };
        let migrated = migrated.map(|request| request.keys().map(<[u8]>::to_vec).collect());
        let held = Held { node: node.clone(), pooled, multi, migrated };
        Ok(self.held.lock().insert(Arc::new(held)).clone())
    }

    pub(super) async fn before_sending(
        &self,
        held: &Held,
        shape: Shape,
        requests: &[&Request],
    ) -> Result<Permit<'_>> {
        // The importing node would answer for any key of the slot, even one that has yet to arrive.
        let mut keys = requests.iter().flat_map(|request| request.keys());
        if let Some(moved) = &held.migrated
            && !keys.all(|key| moved.iter().any(|moved| moved == key))
        {
            let message = "the slot is moving, and a key that is not watched may be on either side";
            return Err(Error::new(ErrorKind::Connection, message));
        }
        drop(keys);
        if shape == Shape::Transaction {
            return self.before_transaction().await;
        }
        let any = |is: fn(Session, bool) -> bool| {
            requests.iter().any(|request| is(request.spec().session, request.spec().read_only))
        };
        let changes = any(|session, _| matches!(session, Session::Changes(_)));
        let alone = any(|session, _| session == Session::Authenticates);
        self.update(|watch| {
            watch.wrote |= any(|session, read_only| !read_only && session == Session::Stateless);
            watch.cleared &= !changes;
        });
        if changes || alone {
            held.pooled.set_dirty(true);
        }
        if !alone {
            return Ok(Permit::Shared(self.traffic.read().await));
        }
        let is_quiet = || held.link().is_idle() || held.link().closed().is_some();
        let permit = self.traffic.try_write().ok().filter(|_| is_quiet()).map(Permit::Alone);
        permit.ok_or_else(|| Error::usage("must wait until the lease's other calls are answered"))
    }

    async fn before_transaction(&self) -> Result<Permit<'_>> {
        // Taken first, so that a watch which ends from here on sees that this is under way.
        let permit = Permit::Shared(self.traffic.read().await);
        let mut is_second = false;
        self.update(|watch| {
            is_second = std::mem::replace(&mut watch.spent, true);
            watch.committing |= !is_second;
        });
        if is_second {
            let message = "a `watch` guards one transaction, and this would be a second, unguarded";
            return Err(Error::usage(message));
        }
        self.confirm_watch().await.map(|()| permit)
    }

    /// Whether the request that opens the lease is done with: it has no command, or it is a
    /// pipelined WATCH and has now been queued.
    pub(super) fn open_without_waiting(&self, held: &Held, request: &Request) -> bool {
        let mut unconfirmed = self.unconfirmed.lock();
        if self.update(|_| ()).pipelined && !held.is_asking() {
            let watch = [&request.command].into_iter();
            *unconfirmed = held.link().clone().try_submit(watch, 1, None, Waker::noop());
        }
        unconfirmed.is_some() || request.command.is_empty()
    }

    /// Whether any pipelined WATCH is known to have taken effect.
    fn is_watch_confirmed(&self) -> bool {
        let mut unconfirmed = self.unconfirmed.lock();
        unconfirmed.take_if(|ticket| ticket.has_succeeded());
        unconfirmed.is_none()
    }

    /// Waits for the reply to a pipelined WATCH. A failure counts as a passing one: the next round
    /// waits for its WATCH, and so finds the cause.
    async fn confirm_watch(&self) -> Result<()> {
        let Some(mut ticket) = self.unconfirmed.lock().take() else { return Ok(()) };
        let error = Error::new(ErrorKind::Connection, "WATCH did not take effect");
        match poll_fn(|cx| ticket.poll(cx)).await.0 {
            Outcome::One(reply) => {
                Error::from_reply(&reply).map_or(Ok(()), |cause| Err(error.caused_by(cause)))
            }
            _ => Err(error),
        }
    }

    /// Takes note of how an attempt went, and returns whether there may be another.
    pub(super) fn after_attempt<'s>(
        &self,
        shape: Shape,
        mut setbacks: impl Iterator<Item = &'s Setback> + Clone,
        requests: &[&mut Request],
        answers: &mut [Option<Result<Answer>>],
    ) -> bool {
        let first = setbacks.clone().next();
        if shape == Shape::OpenLease && first.is_some() {
            // The caller has not seen this connection, so another will do as well.
            *self.held.lock() = None;
        }
        let lacks_script = |it: &Setback| it.error.code() == Some("NOSCRIPT");
        if self.held().is_none() || (shape == Shape::Single && first.is_some_and(lacks_script)) {
            return true;
        }
        let interrupted = setbacks.any(|Setback { error, fate, .. }| match fate {
            Fate::NotRun | Fate::Unknown => error.kind() != ErrorKind::Closed,
            Fate::Hopeless => error.code().is_some(),
            Fate::Answered => false,
        });
        self.update(|watch| {
            watch.interrupted |= interrupted;
            if shape == Shape::Transaction {
                let conflict = first.is_some_and(|it| it.error.kind() == ErrorKind::Conflict);
                watch.wrote |= first.is_none_or(|it| it.error.may_have_run());
                watch.committing &= !interrupted;
                watch.conflict |= conflict;
                watch.cleared |= conflict || first.is_none();
            }
        });
        for (request, answer) in requests.iter().zip(answers).filter(|(request, _)| !request.raw) {
            if matches!(answer, Some(Ok(answer)) if answer.bytes == "+QUEUED\r\n") {
                let message = "was queued by a raw MULTI, so it has no typed reply; use `multi`";
                *answer =
                    Some(Err(Error::usage(message).in_command(request.name()).maybe_ran(true)));
            }
        }
        // The order of calls on a lease is the caller's, so nothing is sent again.
        false
    }

    /// Ends a watch. Its connection may be used again if its watches are known to be cleared.
    pub(crate) async fn unwatch(&self, deadline: Deadline) -> Watch {
        let watch = self.update(|watch| watch.spent = true);
        // A closure that sent nothing has left WATCH in flight.
        let _ = self.confirm_watch().await;
        if let Some(held) = self.held() {
            let link = held.link();
            // UNWATCH must not overtake a transaction that the closure left under way.
            let is_at_rest = || self.traffic.try_write().is_ok() && link.is_idle();
            let unwatch = async || link.exchange(&[&Command::new("UNWATCH")], deadline).await;
            if watch.cleared || (!watch.interrupted && is_at_rest() && unwatch().await.is_clean()) {
                held.pooled.set_dirty(false);
            }
        }
        watch
    }

    /// Refuses later calls on the handles of a watch.
    pub(crate) fn end_watch(&self) {
        self.update(|watch| watch.ended = true);
    }

    /// Changes the state of the watch, if this is one, and returns it.
    fn update(&self, change: impl FnOnce(&mut Watch)) -> Watch {
        self.watch.as_ref().map_or_else(Watch::default, |watch| {
            let mut watch = watch.lock();
            change(&mut watch);
            *watch
        })
    }
}

fn closed() -> Error {
    Error::new(ErrorKind::Closed, "the handle's connection was closed")
}

/// Whether a failed trial of MULTI holds for as long as the lease does. A server that aborts an
/// empty transaction for another reason than a permission is only busy for now.
fn is_about_multi(error: &Error) -> bool {
    error.code().is_some_and(|code| code != "EXECABORT" || error.message().contains("NOPERM"))
}
