//! Waits for credentials to fall due, and fetches new ones.

use std::time::{Duration, Instant};

use respire_resp::Protocol;
use tokio::time::{sleep, sleep_until, timeout};

use crate::link::Link;
use crate::{Connector, Renewal};

/// The least time between renewals, so that credentials which are born due cause no busy loop.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(1);

/// New credentials once `due` has passed, or `None` if the link must reconnect to present them.
pub(crate) async fn fetch<C: Connector>(
    link: &Link<C>,
    protocol: Protocol,
    due: Option<Instant>,
) -> Option<Renewal> {
    let Some(due) = due else { return std::future::pending().await };
    sleep(MIN_INTERVAL).await;
    sleep_until(due.into()).await;
    if protocol == Protocol::Resp2 {
        return None;
    }
    loop {
        let renewal =
            timeout(link.shared().options.timeout, link.connector().renew(&link.node)).await;
        let error = match renewal {
            Ok(Ok(renewal)) => return renewal,
            Ok(Err(error)) => error.to_string(),
            Err(elapsed) => elapsed.to_string(),
        };
        tracing::warn!(node = %link.node, %error, "could not get new credentials");
        sleep(RETRY).await;
    }
}
