use std::time::{Duration, Instant};

/// Why an entry left a [`LocalCache`](super::LocalCache).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Its time was up.
    Expired,
    /// It was evicted to make room.
    Capacity,
    /// It would not have fitted even into an empty cache.
    TooLarge,
    /// Another value was inserted under its key.
    Replaced,
    /// The caller removed it, with `remove`, `remove_if`, `retain` or `clear`.
    Removed,
}

/// An entry on its way out. It is reported and dropped once no lock is held.
pub(super) struct Departure<K, V> {
    pub(super) key: K,
    pub(super) value: V,
    pub(super) reason: Reason,
}

/// Nanoseconds since the cache was made: half the size of an `Instant`, and it saturates.
pub(super) type Time = u64;

pub(super) const NEVER: Time = Time::MAX;
/// Far more than the coarse clock falls behind, which is a tick of some milliseconds.
const COARSE_LAG: Time = 1_000_000_000;

pub(super) fn nanos(duration: Duration) -> Time {
    duration.as_nanos().try_into().unwrap_or(NEVER)
}

#[derive(Clone, Copy)]
pub(super) struct Clock(Instant, coarsetime::Instant);

impl Clock {
    pub(super) fn start() -> Self {
        Self(Instant::now(), coarsetime::Instant::now_without_cache_update())
    }

    #[inline]
    pub(super) fn now(self) -> Time {
        self.at(Instant::now())
    }

    /// The coarse clock is several times cheaper, and settles all but the last second of a wait.
    #[inline]
    fn has_reached(self, time: Time) -> bool {
        let roughly = coarsetime::Instant::now_without_cache_update().duration_since(self.1);
        time <= roughly.as_nanos().saturating_add(COARSE_LAG) && time <= self.now()
    }

    #[inline]
    pub(super) fn at(self, instant: Instant) -> Time {
        nanos(instant.saturating_duration_since(self.0))
    }
}

pub(super) type Entries<K, V> = Vec<(K, Item<V>)>;

/// A value as it is stored.
pub(super) struct Item<V> {
    pub(super) value: V,
    pub(super) expires_at: Time,
    /// What the weigher said, plus the cache's own cost for an entry.
    pub(super) bytes: u64,
    /// Set just before an insert overwrites it, which the frequency store reports like an eviction.
    pub(super) replaced: bool,
}

impl<V> Item<V> {
    /// Reads the clock only for an item that can expire.
    pub(super) fn is_expired(&self, clock: Clock) -> bool {
        self.expires_at != NEVER && clock.has_reached(self.expires_at)
    }
}
