//! Turns a limit on entries and a limit on bytes into the one weight limit that a store enforces.

use super::item::Item;

/// No byte limit. Far above any real memory, yet exact as an `f64`, and sums of weights cannot overflow.
const UNLIMITED_BYTES: u64 = 1 << 52;

/// What the allocator adds to two heap blocks, a key's and a value's, which a weigher cannot see.
const ALLOCATOR_OVERHEAD: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Limits {
    pub(super) entries: usize,
    pub(super) bytes: usize,
}

impl Limits {
    /// The part of shard `index` of `count`. The parts add up to the whole.
    pub(super) fn share(self, index: usize, count: usize) -> Self {
        let share = |total: usize| total / count + usize::from(index < total % count);
        Self { entries: share(self.entries), bytes: share(self.bytes) }
    }
}

/// The most that one table slot costs: the entry and its links in a vector that has just doubled, and its bucket.
fn slot_bytes<K, V>() -> u64 {
    2 * (size_of::<(K, Item<V>)>() as u64 + 16) + 24
}

/// What an entry counts for, given the heap bytes that its key and value own.
pub(super) fn entry_bytes<K, V>(heap_bytes: usize) -> u64 {
    (heap_bytes as u64).min(UNLIMITED_BYTES) + slot_bytes::<K, V>() + ALLOCATOR_OVERHEAD
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Budget {
    /// The limit on the sum of the weights.
    pub(super) capacity: u64,
    /// The least that an entry weighs, which is how `capacity` also limits the number of entries.
    pub(super) least_weight: u64,
    /// How many evicted keys the frequency policy may remember.
    pub(super) ghosts: usize,
    /// How many table slots may stand empty before the table is rebuilt.
    pub(super) spare_slots: usize,
}

impl Budget {
    /// Sets a sixteenth of the bytes aside for ghosts, and another for empty slots.
    pub(super) fn new<K, V>(limits: Limits) -> Self {
        let bytes = (limits.bytes as u64).min(UNLIMITED_BYTES);
        let usable = bytes - bytes / 8;
        let entries = limits.entries as u64;
        let least_weight = (usable / entries.max(1)).max(entry_bytes::<K, V>(0));
        let spare_slots = usize::try_from(bytes / 16 / slot_bytes::<K, V>()).unwrap_or(usize::MAX);
        Self {
            capacity: usable.min(least_weight.saturating_mul(entries)),
            least_weight,
            ghosts: spare_slots.min(limits.entries / 2),
            spare_slots,
        }
    }

    pub(super) fn weight<V>(&self, item: &Item<V>) -> u64 {
        item.bytes.max(self.least_weight)
    }

    /// The greatest weight that is admitted. The frequency policy keeps the rest for newcomers on trial.
    pub(super) fn heaviest(&self) -> u64 {
        (self.capacity - self.capacity / 32).max(self.least_weight).min(self.capacity)
    }
}
