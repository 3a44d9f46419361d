//! Choosing the one waiter of a client that keeps asking about a resource.
//!
//! Waiters far back in a line seldom ask. If everyone ahead of them had crashed, nobody would find out.

use respire::Client;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::shared::shared;

/// Completes once the client's earlier waiters for the resource under `key` have dropped their turns.
pub(super) async fn turn_to_poll(redis: &Client, key: &str) -> OwnedMutexGuard<()> {
    shared(redis, [redis.key_prefix(), key].concat(), Mutex::default).lock_owned().await
}
