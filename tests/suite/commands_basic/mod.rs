//! The commands on keys and the five classic types, and serde types in them.

mod hashes;
mod json;
mod keys;
mod lists;
mod sets;
mod sorted_sets;
mod strings;
mod structs;

use std::fmt::Debug;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use respire::{Client, Error, ErrorKind, Result, Ttl};
use respire_tests::{Release, skip_unless};

use crate::runners::{on_every_topology, on_standalone};

const HOUR: Duration = Duration::from_secs(3600);
const NOTHING: [&str; 0] = [];
const NO_PAIRS: [(&str, &str); 0] = [];

fn everywhere<F: Future<Output = Result<()>>>(body: impl Fn(Client) -> F) {
    on_every_topology(|redis| async { body(redis).await.unwrap() });
}

fn on_one_server<F: Future<Output = Result<()>>>(body: impl Fn(Client) -> F) {
    on_standalone(|redis| async { body(redis).await.unwrap() });
}

/// Whether the server is new enough. If it is not, `call` must say what it needs.
async fn has<T: Debug>(since: &[Release], call: impl Future<Output = Result<T>>) -> bool {
    let skipped = skip_unless(since);
    if skipped {
        fails(call.await, ErrorKind::Unsupported, &format!("needs {}", since[0]));
    }
    !skipped
}

#[track_caller]
fn fails<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    error
}

fn some(text: &str) -> Option<String> {
    Some(text.to_owned())
}

fn sorted(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

fn in_an_hour() -> SystemTime {
    SystemTime::now() + HOUR
}

fn far_off() -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(4_000_000_000_123)
}

#[track_caller]
fn assert_about_an_hour(ttl: Ttl) {
    let minute = HOUR / 60;
    assert!(ttl.expires().is_some_and(|left| left.abs_diff(HOUR) < minute), "{ttl:?}");
}
