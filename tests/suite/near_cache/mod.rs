//! `NearCache`.

mod expiry;
mod loads;
mod memory;
mod outages;
mod reads;
mod unavailable;
mod writes;

use std::time::Duration;

use respire::{Call, Client};
use respire_cache::NearCache;
use respire_tests::eventually;

use crate::runners::on_every_topology;

/// A client that a loaded machine does not time out.
async fn connect(url: String) -> Client {
    Client::builder(url).timeout(Duration::from_secs(30)).connect().await.unwrap()
}

/// Runs `body` on every topology under RESP3. Under RESP2 nothing is cached.
fn where_tracked<F: Future<Output = ()>>(body: impl Fn(Client, NearCache) -> F) {
    let body = &body;
    on_every_topology(|redis| async move {
        let probe = NearCache::builder(&redis).build();
        probe.read(redis.get("probe")).await.unwrap();
        if probe.obstacle().is_none_or(|why| !why.message().contains("RESP2")) {
            body(redis.clone(), NearCache::builder(&redis).build()).await;
        }
    });
}

/// Reads until the reply comes from memory. A late invalidation can undo the first attempt.
async fn cached<'a, T, O>(near: &NearCache, call: impl Fn() -> Call<'a, T, O>) -> T {
    for _ in 0..100 {
        let hits = near.stats().hits;
        let reply = near.read(call()).await.unwrap();
        if near.stats().hits > hits {
            return reply;
        }
    }
    panic!("{:?} is never a hit: {:?}", call(), near.obstacle());
}

async fn get(near: &NearCache, redis: &Client, key: &str) -> Option<String> {
    near.read(redis.get(key)).await.unwrap()
}

async fn until_read(near: &NearCache, redis: &Client, key: &str, value: Option<&str>) {
    let is_new = || async { near.read(redis.get(key)).await.is_ok_and(|v| v.as_deref() == value) };
    eventually("the new value is read", is_new).await;
}

async fn until_empty(near: &NearCache) {
    eventually("the entries are dropped", || async { near.stats().entries == 0 }).await;
}
