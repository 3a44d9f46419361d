//! Waiting in a lock's queue.

use std::pin::pin;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use respire::{Error, ErrorKind, Result};
use tokio::time::{Instant, timeout};

use super::claim::{Claim, Grant};
use super::request::{Contender, Step};

/// A waiter asks this often even if it hears nothing: that keeps its place, which lasts four times
/// as long, and finds a lease that ran out.
const HEARTBEAT_MILLIS: std::ops::Range<u64> = 400..500;

/// How long past the limit a request that is under way may take.
const GRACE: Duration = Duration::from_secs(1);

pub(super) async fn for_turn(claim: &mut Claim, wait: Duration) -> Result<Option<Grant>> {
    let limit = wait.saturating_add(GRACE);
    timeout(limit, ask_until(claim, wait)).await.unwrap_or_else(|_| {
        let message = format!("no reply about {} within {limit:?}", claim.contender.key());
        Err(Error::new(ErrorKind::Timeout, message))
    })
}

async fn ask_until(claim: &mut Claim, wait: Duration) -> Result<Option<Grant>> {
    let start = Instant::now();
    let left = || wait.saturating_sub(start.elapsed());
    let contender = claim.contender.clone();
    let mut hints = pin!(hints(&contender));
    let step = if wait.is_zero() { Step::Try } else { Step::Queue };
    loop {
        if let Some(grant) = claim.attempt(step).await? {
            return Ok(Some(grant));
        }
        if left().is_zero() {
            break;
        }
        let heartbeat = Duration::from_millis(fastrand::u64(HEARTBEAT_MILLIS));
        let _ = timeout(heartbeat.min(left()), hints.next()).await;
    }
    if step == Step::Queue {
        // Leaves now, so that the caller's next try does not find itself in the way.
        claim.release().await?;
    }
    Ok(None)
}

/// Yields when asking again is worthwhile: once subscribed, since the turn may have come just
/// before, and at each announcement. It never ends, and subscribes only when first polled.
fn hints(contender: &Contender) -> impl Stream<Item = ()> {
    let subscribed = async {
        let subscription = contender.lock.redis.subscribe([contender.channel()]).await;
        if let Err(error) = &subscription {
            tracing::debug!(lock = %contender.key(), %error, "waiting for a lock by asking alone");
        }
        stream::iter([()]).chain(stream::iter(subscription).flatten().map(drop))
    };
    stream::once(subscribed).flatten().chain(stream::pending())
}
