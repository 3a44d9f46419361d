use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use respire::{Arg, Client, OneArg, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::budget::Budget;
use super::codec::Json;
use super::core::Core;
use super::flight::Value;
use super::id::Id;
use super::load::{Job, Rows};
use super::read::Read;
use super::{Builder, Codec, Stats};

/// A cache in front of a database: this process's memory, then Redis, then your loader.
///
/// Clones share one instance. Instances with the same prefix, in any process, share their entries
/// and hear each other's invalidations.
///
/// ```no_run
/// # use std::{io, time::Duration};
/// # async fn title(id: u64) -> io::Result<Option<String>> { Ok(None) }
/// # async fn example(redis: respire::Client) -> Result<(), Box<dyn std::error::Error>> {
/// use respire_cache::Cache;
///
/// let ten_minutes = Duration::from_secs(600);
/// let titles = Cache::builder(&redis, "blog:v1:title").ttl(ten_minutes).local(10_000).build();
///
/// let seventh = titles.get_or_load(7, || title(7)).await?;
/// titles.invalidate(7).await?;
/// # Ok(()) }
/// ```
pub struct Cache<T>(pub(super) Arc<Core<T>>);

impl<T: Send + Sync + 'static> Cache<T> {
    /// Starts on a cache of values that are stored as JSON, under keys that begin with `prefix`.
    ///
    /// The prefix, which may be a [`Key`](respire::Key), belongs to this cache alone. Put a version
    /// in it, and raise that when the values change their meaning.
    pub fn builder(redis: &Client, prefix: impl Into<String>) -> Builder<T>
    where
        T: Serialize + DeserializeOwned,
    {
        Self::builder_with_codec(redis, prefix, Json)
    }

    /// Like [`builder`](Self::builder), for values in another format.
    pub fn builder_with_codec(
        redis: &Client,
        prefix: impl Into<String>,
        codec: impl Codec<T>,
    ) -> Builder<T> {
        Builder::new(redis, &prefix.into(), Box::new(codec))
    }

    /// The id's value from the first level that has it, or `None` if the row does not exist.
    ///
    /// One of all the readers that miss, in any process, calls its `loader`. The error is always a
    /// loader's: when Redis fails, the read does without it. An error is never cached, and goes to
    /// each reader of this process that waited and has the same `E`; the others try for themselves.
    ///
    /// The loader must not read its own id from this cache, which would wait for itself.
    ///
    /// # Cancellation
    ///
    /// Dropping it drops the loader, and a reader that was waiting takes over at once.
    pub async fn get_or_load<E, F>(
        &self,
        id: impl Arg,
        loader: impl FnOnce() -> F,
    ) -> Result<Option<Arc<T>>, Arc<E>>
    where
        E: Send + Sync + 'static,
        F: Future<Output = Result<Option<T>, E>>,
    {
        match self.0.begin(id) {
            Begun::Hit(value) => Ok(value),
            // Boxed, so that a local hit need not move a large future.
            Begun::Miss(id, arrived) => {
                Ok(Box::pin(self.0.read_one(id, arrived, &mut Some(loader), None)).await?.0)
            }
        }
    }

    /// Like [`get_or_load`](Self::get_or_load), but within
    /// [`stale_while_refresh`](Builder::stale_while_refresh) it returns the stale value at once,
    /// and runs `loader` in a task of its own.
    pub async fn get_or_refresh<E, F>(
        &self,
        id: impl Arg,
        loader: impl FnOnce() -> F + Send + 'static,
    ) -> Result<Option<Arc<T>>, Arc<E>>
    where
        E: Send + Sync + 'static,
        F: Future<Output = Result<Option<T>, E>> + Send + 'static,
    {
        let (id, arrived) = match self.0.begin(id) {
            Begun::Hit(value) => return Ok(value),
            Begun::Miss(id, arrived) => (id, arrived),
        };
        let mut loader = Some(loader);
        let (value, jobs) =
            Box::pin(self.0.read_one(id, arrived, &mut loader, Some(Vec::new()))).await?;
        if !jobs.is_empty() {
            let core = self.0.clone();
            tokio::spawn(async move {
                let mut budget = Budget::new(core.settings().budget);
                // The failure is counted, and the next reader tries again.
                drop(core.load(jobs, |_| as_batch(loader), &mut budget).await);
            });
        }
        Ok(value)
    }

    /// Turns this instance off or on. While it is off, every read calls its loader and nothing is
    /// stored, but invalidations still go out.
    pub fn set_enabled(&self, enabled: bool) {
        self.0.switch.set_here(enabled);
    }

    /// Turns every instance off for `time`, those that start meanwhile too. An instance that has
    /// heard stays off through an outage, even if Redis loses its data.
    pub async fn disable_everywhere(&self, time: Duration) -> Result<()> {
        self.0.switch.set_everywhere(time).await
    }

    /// Ends [`disable_everywhere`](Self::disable_everywhere) early.
    pub async fn enable_everywhere(&self) -> Result<()> {
        self.0.switch.set_everywhere(Duration::ZERO).await
    }

    /// Whether both switches are on, as far as this instance has heard. It listens from its first
    /// read on.
    pub fn is_enabled(&self) -> bool {
        !self.0.switch.is_off(Instant::now())
    }

    /// This instance's totals, level by level.
    pub fn stats(&self) -> Stats {
        let (local, subscribed) =
            (self.0.memory.stats(), self.0.memory.trust.covers(Instant::now()));
        Stats { local, subscribed, ..self.0.remote.recorder.totals() }
    }
}

enum Begun<T> {
    Hit(Value<T>),
    /// Without an id if it cannot be used.
    Miss(Option<Id>, Instant),
}

/// Makes the loader of one id pass for a batch's. A read loads each id at most once.
async fn as_batch<T, E, F>(loader: Option<impl FnOnce() -> F>) -> Result<Rows<T>, E>
where
    F: Future<Output = Result<Option<T>, E>>,
{
    let loader = loader.expect("no id is loaded twice");
    Ok(Rows { values: vec![loader().await?], has_strays: false })
}

impl<T: Send + Sync + 'static> Core<T> {
    #[inline]
    fn begin(&self, id: impl Arg) -> Begun<T> {
        let (id, now) = (OneArg::new("id", id), Instant::now());
        let Some(name) = self.usable(&id) else { return Begun::Miss(None, now) };
        match (!self.switch.is_off(now)).then(|| self.memory.get(name, now)) {
            Some(Some(value)) => Begun::Hit(value),
            _ => Begun::Miss(Some(Id::new(&self.remote.prefix, name)), now),
        }
    }

    /// Gives the value, and the load that was put off if `refreshes` allowed that.
    async fn read_one<E, F>(
        &self,
        id: Option<Id>,
        arrived: Instant,
        loader: &mut Option<impl FnOnce() -> F>,
        refreshes: Option<Vec<Job<T>>>,
    ) -> Result<(Value<T>, Vec<Job<T>>), Arc<E>>
    where
        E: Send + Sync + 'static,
        F: Future<Output = Result<Option<T>, E>>,
    {
        if id.is_none() || self.is_bypassed(arrived) {
            let row = self.call_loader(|| as_batch(loader.take())).await?.values.pop().flatten();
            return Ok((row.map(Arc::new), Vec::new()));
        }
        let mut read = Read::new(self, id.as_slice(), arrived);
        read.refreshes = refreshes;
        read.start_alone().await;
        if !read.is_done() {
            // Boxed, so that a hit in Redis need not make room for all that a miss may do.
            Box::pin(read.run(|_| as_batch(loader.take()))).await?;
        }
        Ok((read.values.pop().flatten(), read.refreshes.unwrap_or_default()))
    }
}

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for Cache<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").field("prefix", &self.0.remote.prefix).finish_non_exhaustive()
    }
}
