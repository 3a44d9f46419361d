//! Sends the command for one queue, and gives each caller its own result.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::{Caller, Coalesce, Group, Reply, Shared, Waiting, wrong_count};
use crate::api::placement::KeyPlacement;
use crate::{Error, ErrorKind, Result};

impl<C: Coalesce> Shared<C> {
    pub(super) async fn serve(&self, group: Group, mut queue: Vec<Waiting<C>>) {
        queue.retain(|waiting| !waiting.caller.reply.is_closed());
        let Some(longest) = queue.iter().map(|it| it.caller.timeout).max() else { return };
        if !self.may_merge(group) {
            for Waiting { request, caller } in queue {
                caller.give_back(request, Duration::ZERO);
            }
            return;
        }
        let (requests, mut callers): (Vec<_>, Vec<_>) =
            queue.into_iter().map(|waiting| (waiting.request, Some(waiting.caller))).unzip();
        let start = longest.map(|_| Instant::now());
        let results =
            Self::wait(self.send(&requests, longest), &mut callers, start.zip(longest)).await;
        for ((request, caller), result) in requests.into_iter().zip(callers).zip(results) {
            match (caller, result) {
                (Some(caller), Some(result)) => drop(caller.reply.send(Reply::Done(result))),
                (Some(caller), None) => {
                    caller.give_back(request, start.map_or(Duration::ZERO, |it| it.elapsed()));
                }
                (None, _) => {}
            }
        }
    }

    /// Without a connection the command would wait, and still carry the requests that were cancelled
    /// meanwhile.
    fn may_merge(&self, group: Group) -> bool {
        // A group without a slot may have been queued before the server refused one.
        let is_placed =
            group.slot.is_some() || self.placement.get() == Some(KeyPlacement::OneServer);
        is_placed && self.redis.is_connected_for(group.slot)
    }

    /// Waits for the results, and takes out each caller whose own time is up. `limit` holds the
    /// command's start and its timeout.
    async fn wait<T>(
        sending: impl Future<Output = Vec<T>>,
        callers: &mut [Option<Caller<C>>],
        limit: Option<(Instant, Duration)>,
    ) -> Vec<T> {
        let ((start, longest), mut sending) = (limit.unzip(), pin!(sending));
        loop {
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
                return sending.await;
            };
            if let Ok(results) = timeout_at(deadline, sending).await {
                return results;
            }
            for caller in &mut *callers {
                if let Some(caller) = caller.take_if(|caller| caller.timeout == Some(limit)) {
                    let late = Error::new(ErrorKind::Timeout, format!("no reply within {limit:?}"));
                    let _ = caller.reply.send(Reply::Done(Err(late.maybe_ran(true))));
                }
            }
        }
    }

    /// Gives a result for each request, or `None` for one that is to be sent alone.
    async fn send(
        &self,
        requests: &[C::Request],
        timeout: Option<Duration>,
    ) -> Vec<Option<Result<C::Response>>> {
        let is_shared = requests.len() > 1;
        let error = match self.command.send(&self.redis, requests, timeout).await {
            Ok(results) if results.len() == requests.len() => {
                let stands =
                    |result: &Result<_>| result.is_ok() || !(C::RESENDS_FAILURES && is_shared);
                return results.into_iter().map(|result| Some(result).filter(stands)).collect();
            }
            Ok(_) => wrong_count(),
            Err(error) => error,
        };
        let may_be_anothers = is_shared && is_refusal_of_keys(&error);
        if may_be_anothers && error.code() == Some("CROSSSLOT") {
            self.placement.note_refusal_of_slots();
        }
        requests.iter().map(|_| (!may_be_anothers).then(|| Err(error.clone()))).collect()
    }
}

impl<C: Coalesce> Caller<C> {
    fn give_back(self, request: C::Request, spent: Duration) {
        let left = self.timeout.map(|timeout| timeout.saturating_sub(spent));
        let _ = self.reply.send(Reply::SendAlone(Box::new((request, left))));
    }
}

/// Whether the server turned the command down before it ran, for what may be one request's keys.
/// An error from inside a script names the script.
fn is_refusal_of_keys(error: &Error) -> bool {
    matches!(error.code(), Some("NOPERM" | "CROSSSLOT")) && !error.message().contains("script")
}
