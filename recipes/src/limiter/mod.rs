//! Rate limits that hold across processes.

mod decision;
#[cfg(feature = "metrics")]
mod metrics;
mod quota;

use std::time::Duration;

use respire::{Arg, Client, Key, OneArg, ReadFrom, Result};

pub use self::decision::Decision;
pub use self::quota::Quota;
use crate::namespace::{DEFAULT_PREFIX, namespace};

/// Allows each id, such as a user or an address, a [`Quota`] of its own.
///
/// ```no_run
/// # use respire_recipes::{Quota, RateLimiter};
/// # async fn example(redis: respire::Client) -> respire::Result<()> {
/// let minute = std::time::Duration::from_secs(60);
/// let limiter = RateLimiter::new(&redis, "login", Quota::sliding_window(5, minute));
/// if let Some(pause) = limiter.check("ada").await?.retry_after() {
///     println!("try again in {pause:?}");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RateLimiter {
    redis: Client,
    name: OneArg,
    base: Key,
    pub(crate) quota: Quota,
    pub(crate) timeout: Option<Duration>,
    #[cfg(feature = "metrics")]
    outcomes: Option<self::metrics::Outcomes>,
}

impl RateLimiter {
    /// The limiter of this name, which may be any text. Nothing is sent yet.
    ///
    /// Limiters with the same name, algorithm and period count together, even if their limits differ.
    pub fn new(redis: &Client, name: impl Arg, quota: Quota) -> Self {
        let name = OneArg::new("limiter's name", name);
        let base = base(DEFAULT_PREFIX, &name);
        Self {
            redis: redis.reading_from(ReadFrom::Primary),
            name,
            base,
            quota,
            timeout: None,
            #[cfg(feature = "metrics")]
            outcomes: None,
        }
    }

    /// What its keys start with; `respire` unless set.
    pub fn prefix(self, prefix: impl AsRef<str>) -> Self {
        Self { base: base(prefix.as_ref(), &self.name), ..self }
    }

    /// A hard limit on each check, in place of the client's timeout.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Charges `id` for one request, if that fits. It takes one round trip.
    ///
    /// A check whose reply is lost is never sent again: it fails, and like a cancelled one it may
    /// have been charged once.
    pub async fn check(&self, id: impl Arg) -> Result<Decision> {
        self.check_cost(id, 1).await
    }

    /// Like [`check`](Self::check), for a request that counts as `cost`: all of it, or nothing.
    ///
    /// A cost of zero is always allowed, and only reports the state. One above the limit is a
    /// [`Usage`](respire::ErrorKind::Usage) error, since no wait would let it pass.
    pub async fn check_cost(&self, id: impl Arg, cost: u64) -> Result<Decision> {
        self.charge(&self.subject(id), cost).await
    }

    /// Gives `id` its whole quota back, as after a successful login.
    pub async fn reset(&self, id: impl Arg) -> Result<()> {
        self.quota.admit(0)?;
        self.redis.unlink([self.key(&self.subject(id))]).await.map(drop)
    }

    /// The id is the hash tag, so that one limiter spreads over a cluster.
    pub(crate) fn subject(&self, id: impl Arg) -> Key {
        self.base.tag(OneArg::new("id", id))
    }

    pub(crate) async fn charge(&self, subject: &Key, cost: u64) -> Result<Decision> {
        let quota = &self.quota;
        quota.admit(cost)?;
        let arguments = (quota.limit(), quota.period_millis(), cost, quota.rate);
        let mut call = self.redis.eval(quota.algorithm().1, [self.key(subject)], arguments);
        if let Some(timeout) = self.timeout {
            call = call.timeout(timeout);
        }
        let decision = call.await.map(|reply| Decision::new(quota.limit(), reply));
        #[cfg(feature = "metrics")]
        if let Some(outcomes) = &self.outcomes {
            outcomes.count(&decision);
        }
        decision
    }

    /// State of one algorithm or period means nothing to another, so they never share a key.
    fn key(&self, subject: &Key) -> Key {
        subject.part(self.quota.algorithm().0).part(self.quota.period_millis())
    }
}

fn base(prefix: &str, name: &OneArg) -> Key {
    namespace(prefix, "limit").part(name)
}
