//! From a key to the reads that depend on it.

use std::collections::BTreeMap;
use std::sync::Arc;

/// A read's encoded command.
pub(super) type Id = Arc<[u8]>;

/// Stands for a key. Two keys with one hash are invalidated together, which does no harm.
pub(super) type KeyHash = u64;

/// Tells one load, and the entry that comes of it, from others of the same read.
pub(super) type Serial = u64;

/// The most that one key of one read costs: its hash, and a row in a tree node that is 5/11 full.
pub(super) const BYTES_PER_KEY: usize = 96;

/// A tree, unlike a hash table, gives its memory back as it empties.
#[derive(Default)]
pub(super) struct Index(BTreeMap<(KeyHash, Serial), Id>);

impl Index {
    pub(super) fn add(&mut self, keys: &[KeyHash], serial: Serial, id: &Id) {
        self.0.extend(keys.iter().map(|key| ((*key, serial), id.clone())));
    }

    pub(super) fn remove(&mut self, keys: &[KeyHash], serial: Serial) {
        for key in keys {
            self.0.remove(&(*key, serial));
        }
    }

    /// Takes out one of the reads that depend on `key`.
    pub(super) fn pop(&mut self, key: KeyHash) -> Option<(Serial, Id)> {
        let (&row, _) = self.0.range((key, 0)..=(key, Serial::MAX)).next()?;
        Some((row.1, self.0.remove(&row)?))
    }
}
