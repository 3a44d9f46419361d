//! The commands that run and inspect servers.

mod acl;
mod catalog;
mod clients;
mod cluster;
mod clusterscan;
mod diagnostics;
mod learning;
mod lifecycle;
mod server;

use std::fmt::Debug;
use std::time::{Duration, SystemTime};

use respire::{Client, Error};
use respire_tests::{Release, skip_unless};

const REDIS_7: &[Release] = &[Release::redis(7, 0), Release::valkey(7, 2)];
const REDIS_7_2: &[Release] = &[Release::redis(7, 2), Release::valkey(7, 2)];
const VALKEY_9: &[Release] = &[Release::valkey(9, 0)];

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// Whether the part of a test that needs these releases can run. If not, it is reported.
fn has(since: &[Release]) -> bool {
    !skip_unless(since)
}

/// For tests that need more of the fixture than a client.
fn in_both_protocols<F: Future<Output = ()>>(body: impl Fn(u8) -> F) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for protocol in [3, 2] {
        println!("RESP{protocol}");
        runtime.block_on(body(protocol));
    }
}

async fn connect(url: String, protocol: u8) -> Client {
    Client::connect(format!("{url}?protocol={protocol}&timeout=30s")).await.unwrap()
}

#[track_caller]
fn assert_recent(time: SystemTime) {
    let now = SystemTime::now();
    assert!(now - 5 * MINUTE < time && time < now + 2 * SECOND, "{time:?}");
}

#[track_caller]
fn assert_says(result: Result<impl Debug, Error>, words: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}
