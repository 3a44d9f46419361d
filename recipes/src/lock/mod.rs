//! A lock that one holder has at a time, across processes.

mod claim;
mod guard;
mod request;
mod run;
mod term;
mod wait;

use std::time::Duration;

use respire::{Arg, Client, Key, OneArg, ReadFrom, Result};

use self::claim::Claim;
pub use self::guard::LockGuard;
use self::request::Step;
pub use self::run::LockOutcome;
use crate::namespace::{DEFAULT_PREFIX, namespace};

/// A named lock with a lease, which its holder renews in the background.
///
/// ```no_run
/// # async fn rebuild(_: u64) {}
/// # async fn example(redis: respire::Client) -> respire::Result<()> {
/// let lock = respire_recipes::Lock::new(&redis, "rebuild");
/// if let Some(guard) = lock.try_acquire().await? {
///     tokio::select! { () = guard.lost() => {}, () = rebuild(guard.fence()) => {} }
///     guard.release().await?;
/// }
/// # Ok(()) }
/// ```
///
/// A failover or an eviction can give the lock to a second holder, and a paused process can act
/// after its lease. Where that would do harm, have the resource check [`LockGuard::fence`].
#[derive(Clone, Debug)]
#[must_use = "a lock is not held until it is acquired"]
pub struct Lock {
    redis: Client,
    namespace: Key,
    name: OneArg,
    ttl: Duration,
    renews: bool,
    replicas: u32,
}

impl Lock {
    /// The lock of this name, which may be any text. Nothing is sent yet.
    pub fn new(redis: &Client, name: impl Arg) -> Self {
        Self {
            redis: redis.reading_from(ReadFrom::Primary),
            namespace: namespace(DEFAULT_PREFIX, "lock"),
            name: OneArg::new("lock's name", name),
            ttl: Duration::from_secs(30),
            renews: true,
            replicas: 0,
        }
    }

    /// How long the lock outlives a holder that crashed: from 10 ms to 365 days, 30 s unless set.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl, ..self }
    }

    /// What its keys start with; `respire` unless set.
    pub fn prefix(self, prefix: impl AsRef<str>) -> Self {
        Self { namespace: namespace(prefix.as_ref(), "lock"), ..self }
    }

    /// Lets the lease run out unless the holder calls [`LockGuard::extend`].
    pub fn without_renewal(self) -> Self {
        Self { renews: false, ..self }
    }

    /// Counts a grant or a renewal only once this many replicas have it.
    ///
    /// They get a third of the `ttl`, and a second at most. If too few answer, acquiring fails as
    /// [`Unavailable`](respire::ErrorKind::Unavailable) and the lock is given back.
    pub fn replicas(self, replicas: u32) -> Self {
        Self { replicas, ..self }
    }

    /// Takes the lock if nobody holds it or waits for it, in one round trip.
    ///
    /// If this fails or is cancelled, whatever it took is given back in the background.
    pub async fn try_acquire(&self) -> Result<Option<LockGuard>> {
        let mut claim = Claim::new(self)?;
        let grant = claim.attempt(Step::Try).await?;
        Ok(grant.map(|grant| LockGuard::new(claim, grant)))
    }

    /// Waits up to `wait` for the lock; `Duration::MAX` waits for ever. Waiters are served in the
    /// order of their arrival.
    ///
    /// A request that is under way when the time is up gets one more second. If this fails or is
    /// cancelled, its place and whatever it took are given back in the background.
    pub async fn acquire(&self, wait: Duration) -> Result<Option<LockGuard>> {
        let mut claim = Claim::new(self)?;
        match wait::for_turn(&mut claim, wait).await? {
            Some(grant) => Ok(Some(LockGuard::new(claim, grant))),
            None => Ok(None),
        }
    }

    fn key(&self) -> Key {
        self.namespace.tag(&self.name)
    }
}
