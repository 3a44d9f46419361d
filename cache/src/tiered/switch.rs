use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use respire::{Key, Result};
use tokio::sync::Mutex;

use super::horizon::Horizon;
use super::notice::Notice;
use super::remote::Remote;
use super::settings::bounded;

/// How long Redis remembers that the cache was turned on, for instances that were cut off.
const ON_RECORD: Duration = Duration::from_secs(24 * 60 * 60);

/// The off switches: this instance's own, and its copy of the one in Redis.
pub(super) struct Switch {
    remote: Arc<Remote>,
    key: Key,
    off_here: AtomicBool,
    off_everywhere: Horizon,
    /// Keeps an older answer from overwriting a newer one.
    reading: Mutex<()>,
}

impl Switch {
    pub(super) fn new(remote: Arc<Remote>) -> Self {
        Self {
            key: remote.prefix.part("switch"),
            remote,
            off_here: AtomicBool::new(false),
            off_everywhere: Horizon::new(),
            reading: Mutex::new(()),
        }
    }

    #[inline]
    pub(super) fn is_off(&self, now: Instant) -> bool {
        self.off_here.load(SeqCst) || self.off_everywhere.covers(now)
    }

    pub(super) fn set_here(&self, on: bool) {
        self.off_here.store(!on, SeqCst);
    }

    /// Turns every instance off for a time, or on if that is zero.
    pub(super) async fn set_everywhere(&self, off_for: Duration) -> Result<()> {
        let (state, ttl) =
            if off_for.is_zero() { ("on", ON_RECORD) } else { ("off", bounded(off_for)) };
        self.remote.redis.set(&self.key, state).ttl(ttl).idempotent().await?;
        self.remote.publish(Notice::Switch).await?;
        self.refresh().await
    }

    pub(super) async fn refresh(&self) -> Result<()> {
        let _reading = self.reading.lock().await;
        let redis = &self.remote.redis;
        let (state, ttl) = redis.pipeline((redis.get(&self.key), redis.ttl(&self.key))).await?;
        match (state.as_deref(), ttl.expires()) {
            (Some("off"), Some(ttl)) => self.off_everywhere.set(Instant::now() + bounded(ttl)),
            (Some("on"), _) => self.off_everywhere.end(),
            // A server that has lost its data changes nothing.
            _ => {}
        }
        Ok(())
    }
}
