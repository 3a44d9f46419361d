//! The Bloom filter that turns away ids that never existed. `filter.lua` is its other half.

use std::f64::consts::LN_2;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use respire::{Arg, Call, Command, Error, ErrorKind, FromReply, Key, OneArg, Result, Script};
use sha2::{Digest, Sha256};

use super::budget::{Budget, CHUNK};
use super::cache::Cache;
use super::core::Core;
use super::flight::Outcome;
use super::id::unique;
use super::load::Job;
use super::remote::Remote;
use super::settings::millis;

static FILTER: Script = Script::new(include_str!("filter.lua"));

const HEADER_BITS: u64 = 17 * 8;
/// A string holds 512 MiB.
const MOST_BITS: u64 = (1 << 32) - HEADER_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    bits: u64,
    hashes: u64,
}

impl Shape {
    pub(super) fn new(ids: u64, error_rate: f64) -> Self {
        let ids = ids.max(1) as f64;
        let error_rate = if error_rate.is_nan() { 0.01 } else { error_rate.clamp(1e-9, 0.5) };
        let bits = ((-ids * error_rate.ln() / (LN_2 * LN_2)).ceil() as u64).min(MOST_BITS);
        Self { bits, hashes: ((bits as f64 / ids * LN_2).round() as u64).max(1) }
    }

    /// Stored filters depend on this function, so it must never change.
    fn offsets(self, name: &[u8]) -> impl Iterator<Item = u64> + use<> {
        let digest = Sha256::digest(name);
        let word = |at: usize| u64::from_be_bytes(std::array::from_fn(|index| digest[at + index]));
        let (first, step) = (word(0), word(8) | 1);
        (0..self.hashes)
            .map(move |n| HEADER_BITS + first.wrapping_add(step.wrapping_mul(n)) % self.bits)
    }
}

pub(super) struct Filter {
    remote: Arc<Remote>,
    /// Names the shape, since bits that were set for another mean nothing.
    key: Key,
    shape: Shape,
    ttl: Duration,
}

/// A filter that is being filled, from [`Cache::build_filter`]. Dropping it finishes nothing.
#[must_use = "the filter turns nothing away until `finish` is called"]
pub struct FilterBuild {
    filter: Arc<Filter>,
    /// The life of the key that the build began in, or `None` once some ids are missing.
    life: Option<String>,
}

impl Filter {
    pub(super) fn new(remote: Arc<Remote>, shape: Shape, ttl: Duration) -> Self {
        let key = remote.prefix.part(format!("filter-{}-{}", shape.bits, shape.hashes));
        Self { remote, key, shape, ttl }
    }

    /// Gives the key's life, which changes if the key is lost.
    async fn set(&self, operation: &str, offsets: &[u64]) -> Result<String> {
        let life = format!("{:016x}", unique());
        self.call(operation, |c| c.arg(life).arg(millis(self.ttl)).args(offsets)).await
    }

    pub(super) async fn add(&self, name: &[u8]) -> Result<()> {
        let offsets: Vec<_> = self.shape.offsets(name).collect();
        self.set("add", &offsets).await.map(drop)
    }

    fn call<R: FromReply>(
        &self,
        operation: &str,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Call<'_, R> {
        let call = self.remote.redis.eval(&FILTER, [&self.key], [operation]);
        call.option(arguments).decode().idempotent()
    }
}

impl<T: Send + Sync + 'static> Core<T> {
    /// Settles the leased jobs whose ids never existed, and gives the others. In doubt, it loads.
    pub(super) async fn screen(&self, jobs: Vec<Job<T>>, budget: &mut Budget) -> Vec<Job<T>> {
        let Some(filter) = &self.filter else { return jobs };
        let (leased, mut passed): (Vec<_>, Vec<_>) =
            jobs.into_iter().partition(|job| job.lease().is_some());
        budget.extend_for(leased.len());
        let mut leased = leased.into_iter();
        while leased.len() > 0 {
            let chunk: Vec<_> = leased.by_ref().take(CHUNK).collect();
            let check = filter.call::<Vec<bool>>("check", |c| {
                let names = chunk.iter().filter_map(Job::lease).map(|lease| &lease.id().name);
                c.arg(filter.shape.hashes).args(names.flat_map(|name| filter.shape.offsets(name)))
            });
            let sent = Instant::now();
            let answer = budget.spend(check).await.transpose();
            let answer = answer.inspect_err(|error| self.remote.report_failure(error));
            let mut verdicts = answer.ok().flatten().unwrap_or_default().into_iter();
            for job in chunk {
                match (verdicts.next(), job) {
                    (Some(false), Job { lead: Some(lead), .. }) => {
                        self.count(|stats| stats.filtered += 1);
                        lead.settle(Outcome::Value(None, sent), None);
                    }
                    (_, job) => passed.push(job),
                }
            }
        }
        passed
    }
}

impl<T: Send + Sync + 'static> Cache<T> {
    /// Starts to fill the [filter](super::Builder::filter). Call this first, and then list the ids.
    ///
    /// A filter that is already whole stays in use, and only gains ids.
    ///
    /// ```no_run
    /// # async fn example(posts: respire_cache::Cache<String>) -> respire::Result<()> {
    /// let mut build = posts.build_filter().await?;
    /// build.add(1..=1_000_000).await?;
    /// build.finish().await?;
    /// # Ok(()) }
    /// ```
    pub async fn build_filter(&self) -> Result<FilterBuild> {
        let filter = self.0.filter.clone().ok_or_else(|| {
            Error::new(ErrorKind::Usage, "the cache has no filter; give its builder `filter`")
        })?;
        Ok(FilterBuild { life: Some(filter.set("begin", &[]).await?), filter })
    }
}

impl FilterBuild {
    /// Adds ids that exist. If this fails or is cancelled, the build cannot be finished.
    pub async fn add(&mut self, ids: impl IntoIterator<Item: Arg>) -> Result<()> {
        let life = self.life.take();
        let mut ids = ids.into_iter();
        loop {
            let mut offsets = Vec::new();
            for id in ids.by_ref().take(CHUNK) {
                offsets.extend(self.filter.shape.offsets(OneArg::new("id", id).bytes()?));
            }
            if offsets.is_empty() {
                self.life = life;
                return Ok(());
            }
            if Some(self.filter.set("add", &offsets).await?) != life {
                return Err(incomplete());
            }
        }
    }

    /// Declares that every id has been added, so that the filter may turn the others away.
    ///
    /// It fails as [`Interrupted`](ErrorKind::Interrupted) if Redis lost any of them meanwhile.
    pub async fn finish(self) -> Result<()> {
        let (life, ttl) = (self.life.ok_or_else(incomplete)?, millis(self.filter.ttl));
        let whole: bool = self.filter.call("finish", |c| c.arg(life).arg(ttl)).await?;
        whole.then_some(()).ok_or_else(incomplete)
    }
}

fn incomplete() -> Error {
    Error::new(ErrorKind::Interrupted, "some of the filter's ids were lost; build it again")
}

impl fmt::Debug for FilterBuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FilterBuild").field("key", &self.filter.key).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shape_follows_count_and_error_rate() {
        assert_eq!(Shape::new(1000, 0.01), Shape { bits: 9586, hashes: 7 });
        assert_eq!(Shape::new(1000, f64::NAN), Shape::new(1000, 0.01));
        assert_eq!(Shape::new(0, 7.0), Shape { bits: 2, hashes: 1 });
        assert_eq!(Shape::new(u64::MAX, -1.0), Shape { bits: MOST_BITS, hashes: 1 });
    }

    #[test]
    fn a_filter_grows_until_it_fills_a_string() {
        // At this rate, an id takes 9.585 bits.
        assert!(Shape::new(448_089_000, 0.01).bits < MOST_BITS);
        assert_eq!(Shape::new(448_091_000, 0.01).bits, MOST_BITS);
    }

    #[test]
    fn an_id_keeps_its_bits() {
        assert_eq!(
            Shape::new(1000, 0.01).offsets(b"7").collect::<Vec<_>>(),
            [8784, 1041, 8052, 309, 2152, 3995, 1420]
        );
    }
}
