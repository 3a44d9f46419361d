//! The time since a pool was made.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use tokio::time::Instant;

/// Readings that come closer than this are a large part of the pool's work.
const BUSY_NANOS: u64 = 1_000;

/// Tokio's clock. While it is asked very often, one reading serves until the system's coarse
/// clock, which is several times cheaper, next ticks: for a few milliseconds at most.
pub(crate) struct Clock {
    start: Instant,
    latest_nanos: AtomicU64,
    /// The tick during which the latest reading serves.
    serves_during: AtomicU64,
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self { start: Instant::now(), latest_nanos: 0.into(), serves_during: 0.into() }
    }

    #[inline]
    pub(crate) fn now(&self) -> Duration {
        let tick = coarsetime::Instant::now_without_cache_update().as_ticks();
        if self.serves_during.load(Acquire) == tick {
            Duration::from_nanos(self.latest_nanos.load(Relaxed))
        } else {
            self.read(tick)
        }
    }

    fn read(&self, tick: u64) -> Duration {
        let now = self.start.elapsed();
        let nanos = now.as_nanos().try_into().unwrap_or(u64::MAX);
        let gap = nanos.saturating_sub(self.latest_nanos.fetch_max(nanos, Relaxed));
        // A gap of zero is a paused clock, which may jump at any moment.
        if (1..BUSY_NANOS).contains(&gap) {
            self.serves_during.store(tick, Release);
        }
        now
    }
}

#[test]
fn a_reading_that_is_being_reused_ends_with_its_tick() {
    let clock = Clock::start();
    clock.serves_during.store(coarsetime::Instant::now_without_cache_update().as_ticks(), Release);
    let pause = Duration::from_millis(50);
    std::thread::sleep(pause);
    assert!(clock.now() >= pause);
}
