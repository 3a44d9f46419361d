//! The answers and headers that the layer writes.

use std::time::Duration;

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};

use crate::Decision;

const LIMIT: HeaderName = HeaderName::from_static("x-ratelimit-limit");
const REMAINING: HeaderName = HeaderName::from_static("x-ratelimit-remaining");
const RESET: HeaderName = HeaderName::from_static("x-ratelimit-reset");

/// Of several layers, the one with the least remaining is reported, or the one that refused.
pub(super) fn report(decision: &Decision, headers: &mut HeaderMap) {
    let inner = headers.get(REMAINING).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
    if inner.is_some_and(|inner| inner <= decision.remaining() || headers.contains_key(RETRY_AFTER))
    {
        return;
    }
    headers.insert(LIMIT, decision.limit().into());
    headers.insert(REMAINING, decision.remaining().into());
    headers.insert(RESET, seconds(decision.reset_after()));
}

pub(super) fn too_many<B: From<&'static str>>(retry_after: Duration) -> Response<B> {
    let mut response = text(StatusCode::TOO_MANY_REQUESTS, "too many requests\n");
    response.headers_mut().insert(RETRY_AFTER, seconds(retry_after));
    response
}

pub(super) fn unavailable<B: From<&'static str>>() -> Response<B> {
    let mut response = text(StatusCode::SERVICE_UNAVAILABLE, "the rate limit cannot be checked\n");
    response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    response
}

pub(super) fn no_peer_address<B: From<&'static str>>() -> Response<B> {
    const CAUSE: &str = "the rate limit needs the client's address: serve the router with \
                         `into_make_service_with_connect_info::<SocketAddr>()`";
    tracing::error!("{CAUSE}");
    text(StatusCode::INTERNAL_SERVER_ERROR, CAUSE)
}

fn text<B: From<&'static str>>(status: StatusCode, body: &'static str) -> Response<B> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, plain);
    response
}

/// Rounded up, so that a client that obeys is not refused again.
fn seconds(time: Duration) -> HeaderValue {
    (time.as_secs() + u64::from(time.subsec_nanos() > 0)).into()
}
