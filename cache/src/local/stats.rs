/// The state of a [`LocalCache`](super::LocalCache), and its totals since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Reads that found a live entry.
    pub hits: u64,
    /// Reads that did not.
    pub misses: u64,
    /// Entries held, including any that have expired and are yet to be swept.
    pub entries: usize,
    /// What those entries count for: the weigher's bytes plus the cache's own cost for each.
    pub bytes: u64,
    /// Entries that were evicted or refused for lack of room.
    pub evictions: u64,
    /// Entries that were dropped because their time was up.
    pub expirations: u64,
}

impl Stats {
    /// The share of reads that were hits, from 0 to 1. It is 0 before the first read.
    pub fn hit_rate(&self) -> f64 {
        self.hits as f64 / self.hits.saturating_add(self.misses).max(1) as f64
    }
}
