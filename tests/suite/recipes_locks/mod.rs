//! Locks, semaphores, elections, rate limiters and the tower layer.

mod coordination;
pub(crate) mod eviction;
mod key_prefix;
mod layer;
mod layer_clients;
mod limiter;
mod limiter_eviction;
mod limiter_merging;
mod lock;
mod lock_faults;
mod lock_merging;
mod lock_waiting;
mod refusals;

use std::time::Duration;

use respire::Client;

const MINUTE: Duration = Duration::from_secs(60);

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Every key, sorted, after checking that each has an expiry.
async fn expiring_keys(redis: &Client) -> Vec<String> {
    let mut keys: Vec<String> =
        futures_util::TryStreamExt::try_collect(redis.scan()).await.unwrap();
    keys.sort();
    for key in &keys {
        assert_ne!(millis_left(redis, key).await, -1, "{key} never expires");
    }
    keys
}

async fn millis_left(redis: &Client, key: &str) -> i64 {
    redis.command("PTTL").arg(key).decode().await.unwrap()
}

async fn until_gone(redis: &Client, key: &str) {
    let gone = || async { redis.exists([key]).await.unwrap() == 0 };
    respire_tests::eventually(&format!("{key} is gone"), gone).await;
}

async fn until_waiting(redis: &Client, key: &str, count: u64) {
    let waiting = || redis.zcard(format!("{key}:queue")).decode::<u64>();
    respire_tests::eventually("they wait", || async { waiting().await.unwrap() == count }).await;
}
