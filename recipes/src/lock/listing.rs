//! Putting a resource on the cleanup list, before its keys are stored without an expiry.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::BoxFuture;
use respire::internal::per_client;
use respire::{Client, Result};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::claim::keep_trying;
use super::resource::{Kind, Resource};
use crate::cleanup::{CleanupList, Sweep};
use crate::span::millis;

/// The most that a grant waits for its listing. On a cluster the list's node may be down.
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// Set once a server has asked for a listing. From then on it is sent beside each request, which
/// saves a round trip.
#[derive(Default)]
struct ServerEvicts(AtomicBool);

pub(super) struct Listing {
    server_evicts: Arc<ServerEvicts>,
    last: Option<Instant>,
    pending: Option<JoinHandle<()>>,
}

impl Listing {
    pub(super) fn new(redis: &Client) -> Self {
        Self { server_evicts: per_client(redis), last: None, pending: None }
    }

    pub(super) fn require(&self) {
        self.server_evicts.0.store(true, Relaxed);
    }

    /// Lists `key` in the background, unless it is listed and cannot have been swept yet. False if
    /// no server is known to need that.
    pub(super) fn refresh(&mut self, resource: &Resource, key: &str) -> bool {
        if !self.server_evicts.0.load(Relaxed) {
            return false;
        }
        let Resource { redis, kind, namespace, ttl, .. } = resource;
        if self.last.is_none_or(|last| last.elapsed() >= *ttl) {
            self.last = Some(Instant::now());
            let sweep: Sweep = match kind {
                Kind::Lock => |redis, key| sweep(Kind::Lock, redis, key),
                _ => |redis, key| sweep(Kind::Semaphore, redis, key),
            };
            let list = CleanupList::new(redis, namespace, sweep);
            let (key, ttl) = (key.to_owned(), *ttl);
            let add = async move { keep_trying(&key, ttl, || list.add(&key, millis(ttl))).await };
            self.pending = redis.spawn(add).ok();
        }
        true
    }

    /// Lets the listing arrive, so that a holder that crashes at once is cleaned up too.
    pub(super) async fn settle(&mut self, ttl: Duration) {
        if let Some(pending) = self.pending.take() {
            let _ = timeout(LONGEST_WAIT.min(ttl / 10), pending).await;
        }
    }
}

fn sweep<'a>(kind: Kind, redis: &'a Client, key: &'a str) -> BoxFuture<'a, Result<u64>> {
    let call = redis.eval(kind.store().script(), kind.keys(key, ""), ["sweep"]);
    Box::pin(call.decode_with(|reply| reply.items()?.take()).idempotent())
}
