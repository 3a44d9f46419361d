/// The state of a [`NearCache`](super::NearCache), and its totals since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Reads that were answered from memory at once.
    pub hits: u64,
    /// Cacheable reads that were not. Those that come together share one trip to the server.
    pub misses: u64,
    /// Calls that cannot be cached, and went straight to the server.
    pub bypasses: u64,
    /// Replies held, including any that have expired and are yet to be swept.
    pub entries: usize,
    /// What those replies count for against [`max_bytes`](super::Builder::max_bytes).
    pub bytes: u64,
    /// Replies that were evicted or refused for lack of room.
    pub evictions: u64,
}

impl Stats {
    /// The share of cacheable reads that were hits, from 0 to 1. It is 0 before the first.
    pub fn hit_rate(&self) -> f64 {
        self.hits as f64 / self.hits.saturating_add(self.misses).max(1) as f64
    }
}
