use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use respire::{Arg, Command, Error, ErrorKind, Key, Result};

/// An id as its caller wrote it, on the stack unless it is long.
pub(super) struct Written(Command);

impl Written {
    #[inline]
    pub(super) fn new(id: impl Arg) -> Self {
        Self(Command::new(id))
    }

    /// Fails if the id's `Arg` did, since any bytes put in its place would be another id's.
    #[inline]
    pub(super) fn name(&self) -> Result<&[u8]> {
        match (self.0.failure(), self.0.get(0)) {
            (None, Some(name)) if self.0.len() == 1 => Ok(name),
            (failure, _) => Err(unusable(failure)),
        }
    }
}

#[cold]
fn unusable(failure: Option<&str>) -> Error {
    let cause = failure.unwrap_or("it must write exactly one argument");
    Error::new(ErrorKind::Usage, format!("the id cannot be used: {cause}"))
}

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
