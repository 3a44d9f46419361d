//! Scripts that serve several requests at once, and may pass over some of them.

use std::slice;
use std::time::Duration;

use futures_util::future::join_all;
use respire::internal::Coalesce;
use respire::{Client, Error, ErrorKind, Result};
use tokio::time::Instant;

/// A script for one or more requests. With several, it passes over one that fails, such as one whose
/// key has the wrong type. With one, that failure is the script's own.
pub(crate) trait MergedScript: Send + Sync + 'static {
    type Request: Send + Sync + 'static;
    type Response: Send + 'static;

    fn key(request: &Self::Request) -> &[u8];

    fn goes_alone(_: &Self::Request) -> bool {
        false
    }

    /// Gives an answer for each request, or `None` if it was passed over and may be sent again.
    fn run(
        &self,
        redis: &Client,
        requests: &[Self::Request],
        timeout: Option<Duration>,
    ) -> impl Future<Output = Result<Vec<Option<Self::Response>>>> + Send;
}

/// Sends each request that the script passed over alone, so that it gets its own answer or error.
pub(crate) struct Merged<S>(pub(crate) S);

impl<S: MergedScript> Coalesce for Merged<S> {
    type Request = S::Request;
    type Response = S::Response;
    const MAX_REQUESTS: usize = 32;

    fn key(request: &S::Request) -> &[u8] {
        S::key(request)
    }

    fn goes_alone(request: &S::Request) -> bool {
        S::goes_alone(request)
    }

    async fn send(
        &self,
        redis: &Client,
        requests: &[S::Request],
        timeout: Option<Duration>,
    ) -> Result<Vec<Result<S::Response>>> {
        let limit = timeout.map(|timeout| (Instant::now(), timeout));
        let answers = self.0.run(redis, requests, timeout).await?;
        if answers.iter().all(Option::is_some) {
            return Ok(answers.into_iter().flatten().map(Ok).collect());
        }
        let left = limit.map(|(start, timeout)| timeout.saturating_sub(start.elapsed()));
        let mut results = Vec::with_capacity(answers.len());
        for (request, answer) in requests.iter().zip(answers) {
            results.push(async move {
                if let Some(answer) = answer {
                    return Ok(answer);
                }
                only_answer(self.0.run(redis, slice::from_ref(request), left).await?)
            });
        }
        Ok(join_all(results).await)
    }
}

/// The answer to a call with one request.
pub(crate) fn only_answer<T>(mut answers: Vec<Option<T>>) -> Result<T> {
    let message = "the script's reply does not answer the request";
    answers.pop().flatten().ok_or_else(|| Error::new(ErrorKind::Decode, message))
}
