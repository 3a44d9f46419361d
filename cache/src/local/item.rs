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

pub(super) fn nanos(duration: Duration) -> Time {
    duration.as_nanos().try_into().unwrap_or(NEVER)
}

#[derive(Clone, Copy)]
pub(super) struct Clock(Instant);

impl Clock {
    pub(super) fn start() -> Self {
        Self(Instant::now())
    }

    #[inline]
    pub(super) fn now(self) -> Time {
        self.at(Instant::now())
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
        self.expires_at != NEVER && self.expires_at <= clock.now()
    }
}
