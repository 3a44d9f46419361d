//! Sessions, revocations, rankings and write-back counters.

mod counter_failovers;
mod counters;
mod large_rankings;
mod logout_failovers;
mod merging;
mod ranking;
mod revocations;
mod session_faults;
mod sessions;
mod windows;

use std::time::Duration;

use respire::Client;
use respire_tests::{Proxy, Server};

const HOUR: Duration = Duration::from_secs(3600);

/// Every key, in order.
pub(crate) async fn keys(redis: &Client) -> Vec<String> {
    let (mut scan, mut keys) = (redis.scan(), Vec::new());
    while let Some(key) = scan.next().await {
        keys.push(key.unwrap());
    }
    keys.sort();
    keys.dedup();
    keys
}

/// A key's time to live in seconds, to the nearest: -1 without an expiry, -2 without the key.
async fn ttl(redis: &Client, key: &str) -> i64 {
    redis.command("TTL").arg(key).decode().await.unwrap()
}

/// Allows for the time that a test takes on a busy machine.
async fn assert_lasts(redis: &Client, key: &str, seconds: i64) {
    let left = ttl(redis, key).await;
    assert!((seconds - 60..=seconds + 1).contains(&left), "{key} lasts {left}s, not {seconds}s");
}

async fn connect(url: String) -> Client {
    Client::connect(format!("{url}?timeout=30s")).await.unwrap()
}

async fn behind_proxy() -> (Server, Proxy, Client) {
    let server = Server::start();
    let proxy = Proxy::start(server.address());
    let redis = connect(proxy.url()).await;
    (server, proxy, redis)
}
