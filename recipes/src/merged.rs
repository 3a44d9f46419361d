//! Scripts that serve several requests at once, and may pass over some of them.

use std::time::Duration;

use respire::internal::Coalesce;
use respire::{Client, Error, ErrorKind, Result};

/// A script for one or more requests. With several, it passes over one that fails, such as one whose
/// key has the wrong type. With one, that failure is the script's own.
pub(crate) trait MergedScript: Send + Sync + 'static {
    type Request: Send + Sync + 'static;
    type Response: Send + 'static;

    fn key(request: &Self::Request) -> &[u8];

    fn goes_alone(_: &Self::Request) -> bool {
        false
    }

    /// Gives an answer for each request, or `None` if it was passed over. That one is sent again, so
    /// whatever part of it has run must be safe to repeat.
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
    const RESENDS_FAILURES: bool = true;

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
        Ok(self.0.run(redis, requests, timeout).await?.into_iter().map(answered).collect())
    }
}

/// The answer to a call with one request.
pub(crate) fn only_answer<T>(mut answers: Vec<Option<T>>) -> Result<T> {
    answered(answers.pop().flatten())
}

fn answered<T>(answer: Option<T>) -> Result<T> {
    let message = "the script's reply does not answer the request";
    answer.ok_or_else(|| Error::new(ErrorKind::Decode, message))
}
