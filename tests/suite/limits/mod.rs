//! Stated limits, from just below and just above. Others are tested with what they limit.

mod caches;
mod client;
mod recipes;

use std::time::Duration;

use respire::{Builder, Client};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A client that a loaded machine does not time out, and that sends nothing of its own.
fn patient(url: String) -> Builder {
    Client::builder(url).timeout(Duration::from_secs(60)).heartbeat(DAY)
}
