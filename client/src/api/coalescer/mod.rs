//! Lets requests of the cache and the recipes that are waiting at the same moment share one command.
//!
//! The server's one thread limits these layers, and most of a short script's cost is in starting it.
//! A user's own commands are never merged, since MGET does not report errors as GET does.

mod serve;

use std::fmt;
use std::future::poll_fn;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use futures_util::future::join;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::api::placement::{KeyPlacement, KnownPlacement};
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
    /// Whether a request that gets an error of its own among several is sent again alone.
    const RESENDS_FAILURES: bool = false;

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
    caller: Caller<C>,
}

struct Caller<C: Coalesce> {
    timeout: Option<Duration>,
    reply: oneshot::Sender<Reply<C>>,
}

enum Reply<C: Coalesce> {
    Done(Result<C::Response>),
    /// The caller is to send this itself, within what is left of its timeout. It then holds up
    /// nobody else, and dropping the call cancels it.
    SendAlone(Box<(C::Request, Option<Duration>)>),
}

impl<C: Coalesce> Coalescer<C> {
    /// Sends nothing yet.
    pub fn new(redis: &Client, command: C) -> Self {
        Self(Arc::new(Shared {
            command,
            redis: redis.clone(),
            placement: KnownPlacement::of(redis),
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
        mut request: C::Request,
        mut timeout: Option<Duration>,
    ) -> Result<C::Response> {
        let shared = &self.0;
        let placement = shared.placement.get();
        let slot = (placement == Some(KeyPlacement::BySlot))
            .then(|| shared.redis.slot_of(C::key(&request)));
        let counter = shared.counter(slot);
        let has_company = counter.fetch_add(1, Relaxed) > 0;
        let _counted = Counted(counter);
        let may_share = has_company && !C::goes_alone(&request) && runtime::is_in_runtime();
        if may_share && placement.is_none() {
            let learn = shared.placement.learn(&shared.redis, timeout);
            return Box::pin(join(learn, shared.send_alone(&request, timeout))).await.1;
        }
        if may_share && placement != Some(KeyPlacement::Hidden) {
            let (reply, replied) = oneshot::channel();
            let group =
                Group { runtime: runtime::current_key(), slot, has_timeout: timeout.is_some() };
            shared.enqueue(group, Waiting { request, caller: Caller { timeout, reply } });
            (request, timeout) = match replied.await {
                Ok(Reply::Done(result)) => return result,
                Ok(Reply::SendAlone(returned)) => *returned,
                Err(_) => {
                    let error = Error::new(ErrorKind::Closed, "the runtime is shutting down");
                    return Err(error.maybe_ran(true));
                }
            };
        }
        // Boxed, so that the future of a merged request stays small.
        Box::pin(shared.send_alone(&request, timeout)).await
    }
}

impl<C: Coalesce> Shared<C> {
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
