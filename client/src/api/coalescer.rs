//! Lets requests of the cache and the recipes that are waiting at the same moment share one command.
//!
//! The server's one thread limits these layers, and most of a short script's cost is in starting it.
//! A user's own commands are never merged, since MGET does not report errors as GET does.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use futures_util::future::{join, join_all};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use crate::api::per_client::per_client;
use crate::api::placement::{KeyPlacement, is_routed};
use crate::net::runtime;
use crate::{Client, Error, ErrorKind, Result};

/// On a cluster, callers are counted by their slot modulo this.
const SLOT_COUNTERS: usize = 1024;

/// A request that stores more bytes than this should go alone, so that it delays no other.
pub const LARGEST_SHARED: usize = 16 << 10;

/// A command that can serve several requests at once.
pub trait Coalesce: Send + Sync + 'static {
    /// What one caller asks.
    type Request: Send + Sync + 'static;
    /// What one caller gets.
    type Response: Send + 'static;
    /// The most requests in one command, which bounds a script's run time.
    const MAX_REQUESTS: usize;

    /// A key of the request. On a cluster, only requests for one slot share a command.
    fn key(request: &Self::Request) -> &[u8];

    /// Whether the request needs a command of its own.
    fn goes_alone(_: &Self::Request) -> bool {
        false
    }

    /// Sends one command, with `timeout` if there is one, and gives a result for each request in
    /// order. `requests` is never empty.
    fn send(
        &self,
        redis: &Client,
        requests: &[Self::Request],
        timeout: Option<Duration>,
    ) -> impl Future<Output = Result<Vec<Result<Self::Response>>>> + Send;
}

/// Merges concurrent requests into one [`Coalesce::send`]. Clones merge with each other.
pub struct Coalescer<C: Coalesce>(Arc<Shared<C>>);

struct Shared<C: Coalesce> {
    command: C,
    redis: Client,
    placement: Arc<KnownPlacement>,
    /// The callers inside `call`, including those that have been answered and have yet to run.
    callers: AtomicU32,
    callers_by_slot: OnceLock<Box<[AtomicU32]>>,
    queues: Mutex<Vec<(Group, Vec<Waiting<C>>)>>,
}

/// What has been learned of a client's servers, which a short-lived coalescer need not ask again.
#[derive(Default)]
struct KnownPlacement {
    reported: OnceLock<KeyPlacement>,
    /// A server that passes for a single one has refused keys of different slots.
    refused_slots: AtomicBool,
}

/// What requests must have in common to share a command.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Group {
    /// A call may depend on no runtime but the one that polls it.
    runtime: runtime::Key,
    slot: Option<u16>,
    has_timeout: bool,
}

struct Waiting<C: Coalesce> {
    request: C::Request,
    caller: Caller<C::Response>,
}

struct Caller<T> {
    timeout: Option<Duration>,
    reply: oneshot::Sender<Result<T>>,
}

impl<C: Coalesce> Coalescer<C> {
    /// Sends nothing yet.
    pub fn new(redis: &Client, command: C) -> Self {
        Self(Arc::new(Shared {
            command,
            redis: redis.clone(),
            placement: if is_routed(redis) { per_client(redis) } else { Arc::default() },
            callers: AtomicU32::new(0),
            callers_by_slot: OnceLock::new(),
            queues: Mutex::default(),
        }))
    }

    /// The command that it was made with.
    pub fn command(&self) -> &C {
        &self.0.command
    }

    /// The client that it was made with.
    pub fn client(&self) -> &Client {
        &self.0.redis
    }

    /// Sends `request`: at once if no other caller is here, and otherwise once the tasks that are
    /// ready have run. It never waits for another command's reply.
    ///
    /// A request that is cancelled before its command is built is left out of it.
    pub async fn call(
        &self,
        request: C::Request,
        timeout: Option<Duration>,
    ) -> Result<C::Response> {
        let shared = &self.0;
        let placement = shared.placement();
        let slot = (placement == Some(KeyPlacement::BySlot))
            .then(|| shared.redis.slot_of(C::key(&request)));
        let counter = shared.counter(slot);
        let has_company = counter.fetch_add(1, Relaxed) > 0;
        let _counted = Counted(counter);
        let may_share = placement != Some(KeyPlacement::Hidden) && !C::goes_alone(&request);
        if has_company && may_share && runtime::is_in_runtime() {
            let (reply, replied) = oneshot::channel();
            let group =
                Group { runtime: runtime::current_key(), slot, has_timeout: timeout.is_some() };
            shared.enqueue(group, Waiting { request, caller: Caller { timeout, reply } });
            return replied.await.unwrap_or_else(|_| {
                Err(Error::new(ErrorKind::Closed, "the runtime is shutting down").maybe_ran(true))
            });
        }
        // Boxed, so that the future of a merged request stays small.
        Box::pin(shared.send_alone(&request, timeout)).await
    }
}

impl<C: Coalesce> Shared<C> {
    fn placement(&self) -> Option<KeyPlacement> {
        match self.placement.refused_slots.load(Relaxed) {
            true => Some(KeyPlacement::BySlot),
            false => self.placement.reported.get().copied(),
        }
    }

    fn counter(&self, slot: Option<u16>) -> &AtomicU32 {
        let Some(slot) = slot else { return &self.callers };
        let zeros = || (0..SLOT_COUNTERS).map(|_| AtomicU32::new(0)).collect();
        &self.callers_by_slot.get_or_init(zeros)[usize::from(slot) % SLOT_COUNTERS]
    }

    fn enqueue(self: &Arc<Self>, group: Group, waiting: Waiting<C>) {
        let mut queues = self.queues.lock();
        let Some((_, queue)) = queues.iter_mut().find(|(other, _)| *other == group) else {
            let mut queue = Vec::with_capacity(C::MAX_REQUESTS);
            queue.push(waiting);
            queues.push((group, queue));
            drop(queues);
            runtime::current().spawn(Flush { shared: self.clone(), group, is_done: false }.run());
            return;
        };
        queue.push(waiting);
        if queue.len() >= C::MAX_REQUESTS {
            // The server can work on these while the remaining callers run.
            let full = std::mem::replace(queue, Vec::with_capacity(C::MAX_REQUESTS));
            drop(queues);
            let shared = self.clone();
            runtime::current().spawn(async move { shared.serve(group, full).await });
        }
    }

    fn take(&self, group: Group) -> Vec<Waiting<C>> {
        let mut queues = self.queues.lock();
        let index = queues.iter().position(|(other, _)| *other == group);
        index.map(|index| queues.swap_remove(index).1).unwrap_or_default()
    }

    async fn serve(&self, group: Group, mut queue: Vec<Waiting<C>>) {
        queue.retain(|waiting| !waiting.caller.reply.is_closed());
        let (requests, callers): (Vec<_>, Vec<_>) =
            queue.into_iter().map(|waiting| (waiting.request, waiting.caller)).unzip();
        let Some(longest) = callers.iter().map(|caller| caller.timeout).max() else { return };
        let mut callers: Vec<_> = callers.into_iter().map(Some).collect();
        let start = longest.map(|_| Instant::now());
        let mut sending = pin!(self.send(group, &requests, longest));
        let results = loop {
            // The command has the longest timeout, so the shorter ones are kept here.
            let shortest = callers.iter().flatten().filter_map(|caller| caller.timeout).min();
            let shortest = shortest.filter(|shortest| Some(*shortest) < longest);
            // A command that nobody waits for is dropped, so that it is not sent after an outage.
            let sending = poll_fn(|cx| {
                let mut callers = callers.iter_mut().flatten();
                let is_abandoned = callers.all(|caller| caller.reply.poll_closed(cx).is_ready());
                if is_abandoned { Poll::Ready(Vec::new()) } else { sending.as_mut().poll(cx) }
            });
            let Some((limit, deadline)) =
                shortest.and_then(|limit| Some((limit, start?.checked_add(limit)?)))
            else {
                break sending.await;
            };
            if let Ok(results) = timeout_at(deadline, sending).await {
                break results;
            }
            for caller in &mut callers {
                if let Some(caller) = caller.take_if(|caller| caller.timeout == Some(limit)) {
                    let late = Error::new(ErrorKind::Timeout, format!("no reply within {limit:?}"));
                    let _ = caller.reply.send(Err(late.maybe_ran(true)));
                }
            }
        };
        for (caller, result) in callers.into_iter().zip(results) {
            if let Some(caller) = caller {
                let _ = caller.reply.send(result);
            }
        }
    }

    /// Gives a result for each request.
    async fn send(
        &self,
        group: Group,
        requests: &[C::Request],
        timeout: Option<Duration>,
    ) -> Vec<Result<C::Response>> {
        let separately = |timeout| {
            let calls: Vec<_> = requests.iter().map(|it| self.send_alone(it, timeout)).collect();
            join_all(calls)
        };
        match self.placement() {
            None => {
                return Box::pin(join(self.learn_placement(timeout), separately(timeout))).await.1;
            }
            Some(KeyPlacement::OneServer) => {}
            Some(KeyPlacement::BySlot) if group.slot.is_some() => {}
            // These were queued before the placement was known.
            Some(_) => return separately(timeout).await,
        }
        let start = timeout.map(|_| Instant::now());
        let error = match self.command.send(&self.redis, requests, timeout).await {
            Ok(results) if results.len() == requests.len() => return results,
            Ok(_) => wrong_count(),
            Err(error) => error,
        };
        if requests.len() == 1 || !is_refusal_of_keys(&error) {
            return requests.iter().map(|_| Err(error.clone())).collect();
        }
        self.placement.refused_slots.fetch_or(error.code() == Some("CROSSSLOT"), Relaxed);
        let left =
            timeout.zip(start).map(|(timeout, start)| timeout.saturating_sub(start.elapsed()));
        separately(left).await
    }

    async fn send_alone(
        &self,
        request: &C::Request,
        timeout: Option<Duration>,
    ) -> Result<C::Response> {
        let results =
            self.command.send(&self.redis, std::slice::from_ref(request), timeout).await?;
        let [result] = <[_; 1]>::try_from(results).map_err(|_| wrong_count())?;
        result
    }

    async fn learn_placement(&self, timeout: Option<Duration>) {
        if let Some(placement) = self.redis.key_placement(timeout).await {
            let _ = self.placement.reported.set(placement);
        }
    }
}

/// Whether the server turned the command down before it ran, for what may be one request's keys.
/// An error from inside a script names the script.
fn is_refusal_of_keys(error: &Error) -> bool {
    matches!(error.code(), Some("NOPERM" | "CROSSSLOT")) && !error.message().contains("script")
}

fn wrong_count() -> Error {
    Error::new(ErrorKind::Decode, "the reply does not have one result for each request")
        .maybe_ran(true)
}

struct Counted<'a>(&'a AtomicU32);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// The task that sends a group's queue.
struct Flush<C: Coalesce> {
    shared: Arc<Shared<C>>,
    group: Group,
    is_done: bool,
}

impl<C: Coalesce> Flush<C> {
    async fn run(mut self) {
        // This goes behind the tasks that are ready, which may have requests to add. After tokio's
        // `yield_now` no other worker could take it, so one slow task would hold up every caller.
        let mut has_yielded = false;
        poll_fn(|cx| {
            if std::mem::replace(&mut has_yielded, true) {
                return Poll::Ready(());
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
        self.is_done = true;
        self.shared.serve(self.group, self.shared.take(self.group)).await;
    }
}

impl<C: Coalesce> Drop for Flush<C> {
    /// A runtime that shuts down drops the task, and its callers must not wait for ever.
    fn drop(&mut self) {
        if !self.is_done {
            self.shared.take(self.group);
        }
    }
}

impl<C: Coalesce> Clone for Coalescer<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C: Coalesce> fmt::Debug for Coalescer<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coalescer").field("redis", &self.0.redis).finish_non_exhaustive()
    }
}
