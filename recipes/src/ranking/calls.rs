//! Calling a ranking's scripts. Requests that wait at the same moment share one call, which names
//! the keys of the buckets once for all of them.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use respire::internal::{Coalesce, Coalescer};
use respire::{Client, Command, Error, ErrorKind, FromReply, Result, Script};
use tokio::time::Instant;

use super::{Storage, cleanup};

/// How often a request asks for a sum that another caller is making.
const SUM_POLL: Duration = Duration::from_millis(20);

/// One script on one ranking, with a result of `T` for each request.
pub(super) struct Operation<T> {
    storage: Arc<Storage>,
    script: &'static Script,
    is_read: bool,
    result: PhantomData<fn() -> T>,
}

pub(super) struct Request {
    storage: Arc<Storage>,
    arguments: Command,
    /// The name under which it does the steps of a sum, one after the other.
    caller: Option<u32>,
    goes_alone: bool,
}

pub(super) enum Answer<T> {
    Done(T),
    /// The window's sum is not ready, and the call has done a step of it.
    Summing,
    /// Another caller is making the sum.
    Waiting,
}

impl<T: FromReply + Send + 'static> Operation<T> {
    pub(super) fn coalescer(
        redis: &Client,
        storage: &Arc<Storage>,
        script: &'static Script,
        is_read: bool,
    ) -> Coalescer<Self> {
        Coalescer::new(
            redis,
            Self { storage: storage.clone(), script, is_read, result: PhantomData },
        )
    }
}

impl<T: FromReply + Send + 'static> Coalesce for Operation<T> {
    type Request = Request;
    type Response = Answer<T>;
    const MAX_REQUESTS: usize = 32;

    fn key(request: &Request) -> &[u8] {
        request.storage.base.as_ref()
    }

    fn goes_alone(request: &Request) -> bool {
        request.goes_alone
    }

    async fn send(
        &self,
        redis: &Client,
        requests: &[Request],
        _: Option<Duration>,
    ) -> Result<Vec<Result<Answer<T>>>> {
        let Storage { keys, bucket_millis, decay, .. } = &*self.storage;
        let call = redis.eval(self.script, &**keys, (bucket_millis, decay));
        let call = if let Some(name) = requests[0].caller { call.arg(name) } else { call.arg("") };
        let call = requests.iter().fold(call, |call, request| call.args(request.arguments.iter()));
        let call = if self.is_read { call.idempotent() } else { call };
        let (state, results, until_obsolete): (String, Vec<T>, Option<u64>) = call.decode().await?;
        if let Some(millis) = until_obsolete {
            cleanup::schedule(redis, &self.storage, millis);
        }
        Ok(match state.as_str() {
            "summing" => requests.iter().map(|_| Ok(Answer::Summing)).collect(),
            "waiting" => requests.iter().map(|_| Ok(Answer::Waiting)).collect(),
            _ => results.into_iter().map(|result| Ok(Answer::Done(result))).collect(),
        })
    }
}

/// Calls the script, and again for as long as it says that the window is still being summed.
pub(super) async fn run<T: FromReply + Send + 'static>(
    operation: &Coalescer<Operation<T>>,
    arguments: Command,
    needs_sum: bool,
    mut goes_alone: bool,
) -> Result<T> {
    let storage = &operation.command().storage;
    let mut caller = needs_sum.then(|| fastrand::u32(..));
    let mut waiting_since = None;
    loop {
        let (storage, arguments) = (storage.clone(), arguments.clone());
        let bucket = Duration::from_millis(storage.bucket_millis);
        let answer =
            operation.call(Request { storage, arguments, caller, goes_alone }, None).await?;
        if let Answer::Done(result) = answer {
            return Ok(result);
        }
        // The sum starts again with each bucket, so by now it would never be finished.
        let limit = (3 * bucket).max(operation.client().default_timeout());
        if waiting_since.get_or_insert_with(Instant::now).elapsed() > limit {
            let message = "the window has too many members to be summed within one bucket; use \
                           longer buckets, or set a `capacity`";
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        // A shared call takes its first request's name, so the sum's turn would keep changing hands.
        goes_alone = true;
        caller.get_or_insert_with(|| fastrand::u32(..));
        if matches!(answer, Answer::Waiting) {
            tokio::time::sleep(SUM_POLL).await;
        }
    }
}
