//! Something with a name and a number of permits, and the settings for leasing them.

use std::time::Duration;

use respire::{Arg, Client, Key, OneArg, ReadFrom, Result};

use super::LockGuard;
use super::claim::Claim;
use super::contender::Step;
use super::steps::Store;
use super::wait;
use crate::namespace::{DEFAULT_PREFIX, namespace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Lock,
    Semaphore,
    RwLock,
    Election,
}

impl Kind {
    pub(super) fn namespace(self, prefix: &str) -> Key {
        let word = match self {
            Self::Lock => "lock",
            Self::Semaphore => "semaphore",
            Self::RwLock => "rwlock",
            Self::Election => "election",
        };
        namespace(prefix, word)
    }

    pub(super) fn store(self) -> Store {
        if self == Self::Lock { Store::Exclusive } else { Store::Permits }
    }

    /// The script's keys for the contender with `token`.
    pub(super) fn keys(self, key: &str, token: &str) -> Vec<String> {
        let mut keys = Vec::with_capacity(6);
        keys.extend(["", ":fence", ":queue", ":places"].map(|end| [key, end].concat()));
        keys.push([key, ":ended:", token].concat());
        if self == Self::Lock {
            keys.push([key, ":holder"].concat());
        }
        keys
    }
}

#[derive(Clone, Debug)]
pub(super) struct Resource {
    pub(super) redis: Client,
    pub(super) kind: Kind,
    pub(super) namespace: Key,
    pub(super) name: OneArg,
    pub(super) capacity: u32,
    pub(super) ttl: Duration,
    pub(super) renews: bool,
    pub(super) replicas: u32,
    pub(super) accepts_eviction: bool,
}

impl Resource {
    pub(super) fn new(redis: &Client, kind: Kind, name: impl Arg, capacity: u32) -> Self {
        Self {
            redis: redis.reading_from(ReadFrom::Primary),
            kind,
            namespace: kind.namespace(DEFAULT_PREFIX),
            name: OneArg::new("name", name),
            capacity,
            ttl: Duration::from_secs(30),
            renews: true,
            replicas: 0,
            accepts_eviction: false,
        }
    }

    pub(super) async fn try_acquire(&self, permits: u32) -> Result<Option<LockGuard>> {
        let mut claim = Claim::new(self, permits)?;
        let grant = claim.attempt(Step::Try).await?;
        Ok(grant.map(|grant| LockGuard::new(claim, grant)))
    }

    pub(super) async fn acquire(&self, permits: u32, wait: Duration) -> Result<Option<LockGuard>> {
        let mut claim = Claim::new(self, permits)?;
        let grant = wait::for_turn(&mut claim, wait).await?;
        Ok(grant.map(|grant| LockGuard::new(claim, grant)))
    }
}

/// The builder methods of a type that wraps a [`Resource`].
macro_rules! settings {
    () => {
        /// How long a lease outlives a holder that crashed: from 10 ms to 365 days, 30 s unless set.
        pub fn ttl(self, ttl: Duration) -> Self {
            Self(Resource { ttl, ..self.0 })
        }

        /// What its keys start with; `respire` unless set.
        pub fn prefix(self, prefix: impl AsRef<str>) -> Self {
            Self(Resource { namespace: self.0.kind.namespace(prefix.as_ref()), ..self.0 })
        }

        /// Counts a grant or a renewal only once this many replicas have it.
        ///
        /// They get a third of the `ttl`, and a second at most. If too few answer, the attempt fails
        /// as [`Unavailable`](respire::ErrorKind::Unavailable).
        pub fn replicas(self, replicas: u32) -> Self {
            Self(Resource { replicas, ..self.0 })
        }

        /// Works on a server whose `maxmemory-policy` is `allkeys-*` or cannot be read, which is
        /// otherwise refused. If that server evicts a lease, it can be granted twice.
        pub fn accept_eviction(self) -> Self {
            Self(Resource { accepts_eviction: true, ..self.0 })
        }
    };
    (without_renewal) => {
        settings!();

        /// Lets the lease run out unless the holder calls [`LockGuard::extend`].
        pub fn without_renewal(self) -> Self {
            Self(Resource { renews: false, ..self.0 })
        }
    };
}

pub(super) use settings;
