use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use respire::Key;

/// An id with its key in Redis. The local level and notices go by the name.
#[derive(Clone)]
pub(super) struct Id {
    pub(super) name: Arc<[u8]>,
    pub(super) key: Key,
}

impl Id {
    pub(super) fn new(prefix: &Key, name: &[u8]) -> Self {
        Self { name: name.into(), key: prefix.tag(name) }
    }
}

/// A number that no other process will come up with, since `RandomState` is seeded by the system.
pub(super) fn unique() -> u64 {
    RandomState::new().hash_one(std::process::id())
}
