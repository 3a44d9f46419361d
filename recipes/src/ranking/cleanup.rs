//! Deleting the keys of moving rankings that are no longer used.
//!
//! They have no expiry, so a ranking puts itself on the cleanup list whenever a period begins, and
//! when it takes away the expiries that release 0.1.0 gave them.

use futures_util::future::BoxFuture;
use respire::{Client, Key, Result, Script};

use super::window::MOST_BUCKETS;
use super::{Storage, window_keys};
use crate::cleanup::CleanupList;
use crate::script::script;

static EXPIRE: Script<u64> = script!("window.lua", "expire.lua");

/// Has the ranking looked at after `millis`. The caller does not wait for that to be recorded.
pub(super) fn schedule(redis: &Client, storage: &Storage, millis: u64) {
    let (list, window) = (CleanupList::new(redis, &storage.namespace, sweep), storage.base.clone());
    let _ = redis.spawn(async move {
        if let Err(error) = list.add(window.as_str(), millis).await {
            tracing::warn!(%window, %error, "a ranking may not be deleted when it is obsolete");
        }
    });
}

/// `window` is what the keys of a ranking start with, which ends with the shape of its window.
fn sweep<'a>(redis: &'a Client, window: &'a str) -> BoxFuture<'a, Result<u64>> {
    Box::pin(async move {
        let shape = window.rsplit(':').next().and_then(|shape| shape.split_once('x'));
        let shape = shape.and_then(|(buckets, each)| buckets.parse().ok().zip(each.parse().ok()));
        let Some((buckets @ 1..=MOST_BUCKETS, each @ 1_u64..)) = shape else { return Ok(0) };
        redis.eval(&EXPIRE, &*window_keys(&Key::new(window), buckets), [each]).idempotent().await
    })
}
