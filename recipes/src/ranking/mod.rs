//! Leaderboards and hot lists of a bounded size.

mod ranked;
mod window;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use respire::{Arg, Client, Error, ErrorKind, FromReply, Key, ReadFrom, Result, Script};

pub use self::ranked::Ranked;
pub use self::window::RankingWindow;
use crate::namespace::{DEFAULT_PREFIX, namespace};
use crate::readable::readable_as;
use crate::script::script;

static ADD: Script<f64> = script!("window.lua", "add.lua");
static READ: Script = script!("window.lua", "read.lua");
static REMOVE: Script<()> = script!("window.lua", "remove.lua");

/// Members in all, unless set. A window's buckets share them.
const DEFAULT_CAPACITY: u32 = 100_000;

/// 2^53. Larger points are not exact, and sums of smaller ones never reach infinity.
const MOST_POINTS: f64 = 9_007_199_254_740_992.0;

/// Members of type `M`, ordered by the points that they have been given.
///
/// ```no_run
/// # use respire_recipes::{Ranking, RankingWindow};
/// # async fn example(redis: respire::Client, hour: std::time::Duration) -> respire::Result<()> {
/// let hot: Ranking<i64> = Ranking::moving(&redis, "hot", RankingWindow::new(24, hour).decay(0.9));
/// hot.add(7, 1).await?;
/// for place in hot.top(10).await? {
///     println!("{}. post {} with {}", place.rank, place.member, place.score);
/// }
/// # Ok(()) }
/// ```
pub struct Ranking<M = String> {
    redis: Client,
    name: String,
    window: Option<RankingWindow>,
    capacity: u32,
    keys: Arc<[Key]>,
    member: PhantomData<fn() -> M>,
}

impl<M: FromReply> Ranking<M> {
    /// A ranking in which points count for ever.
    pub fn all_time(redis: &Client, name: impl Into<String>) -> Self {
        Self::new(redis, name.into(), None)
    }

    /// A ranking of the points given within a moving window. Windows whose buckets differ in
    /// number or length are separate rankings, even under one name.
    pub fn moving(redis: &Client, name: impl Into<String>, window: RankingWindow) -> Self {
        Self::new(redis, name.into(), Some(window))
    }

    fn new(redis: &Client, name: String, window: Option<RankingWindow>) -> Self {
        Self {
            redis: redis.reading_from(ReadFrom::Primary),
            keys: keys(DEFAULT_PREFIX, &name, window),
            name,
            window,
            capacity: DEFAULT_CAPACITY / window.map_or(1, |window| window.buckets.max(1)),
            member: PhantomData,
        }
    }

    /// What the keys start with: `respire` unless set.
    #[must_use]
    pub fn prefix(mut self, prefix: impl AsRef<str>) -> Self {
        self.keys = keys(prefix.as_ref(), &self.name, self.window);
        self
    }

    /// How many members are kept, in each bucket if there is a window: at least 2. Unless set,
    /// it is 100,000 divided by the number of buckets.
    ///
    /// The better half is never dropped. Of the others, the one that has gone longest without
    /// points makes room for a newcomer, and loses its points.
    #[must_use]
    pub fn capacity(mut self, members: u32) -> Self {
        self.capacity = members;
        self
    }

    /// Gives points to a member, or takes them if they are negative, and returns its new score.
    /// If the reply is lost, the call is not sent again.
    pub async fn add(&self, member: impl Arg, points: impl Into<f64>) -> Result<f64> {
        let (member, points) = (readable_as::<M>("member", member)?, points.into());
        if !(-MOST_POINTS..=MOST_POINTS).contains(&points) {
            let message = format!("points must be a number from -2^53 to 2^53, not {points:?}");
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let call = self.redis.eval(&ADD, &*self.keys, self.settings()?);
        call.arg(self.capacity).arg(member).arg(points).await
    }

    /// The best `count` members, best first.
    pub async fn top(&self, count: usize) -> Result<Vec<Ranked<M>>> {
        let Some(after) = count.checked_sub(1) else { return Ok(Vec::new()) };
        self.read(0, after, None).await
    }

    /// A member's place, if it has one.
    pub async fn rank(&self, member: impl Arg) -> Result<Option<Ranked<M>>> {
        Ok(self.around(member, 0).await?.pop())
    }

    /// A member with up to `each_side` neighbours above and below, best first. It is empty if the
    /// member has no place.
    pub async fn around(&self, member: impl Arg, each_side: usize) -> Result<Vec<Ranked<M>>> {
        let member = readable_as::<M>("member", member)?;
        self.read(each_side, each_side, Some(member)).await
    }

    /// Takes a member out, with all its points.
    pub async fn remove(&self, member: impl Arg) -> Result<()> {
        let member = readable_as::<M>("member", member)?;
        self.redis.eval(&REMOVE, &*self.keys, self.settings()?).arg(member).await
    }

    async fn read(
        &self,
        before: usize,
        after: usize,
        member: Option<Vec<u8>>,
    ) -> Result<Vec<Ranked<M>>> {
        // No sorted set is longer than this, and Lua counts that far exactly.
        let reach = [before, after].map(|places| u32::try_from(places).unwrap_or(u32::MAX));
        let call = self.redis.eval(&READ, &*self.keys, self.settings()?).args(reach).args(member);
        let (first, places): (u32, Vec<(M, f64)>) = call.idempotent().decode().await?;
        let places = places.into_iter().zip(u64::from(first)..);
        Ok(places.map(|((member, score), rank)| Ranked { member, rank, score }).collect())
    }

    /// The arguments that every script starts with, if the settings are sound.
    fn settings(&self) -> Result<(u64, f64)> {
        if let Some(fault) = self.window.and_then(|window| window.fault()) {
            return Err(Error::new(ErrorKind::Config, fault));
        }
        if self.capacity < 2 {
            let message = "the capacity must be at least 2: a leader and a newcomer";
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(self.window.map_or((0, 1.0), |window| (window.bucket_millis, window.decay)))
    }
}

fn keys(prefix: &str, name: &str, window: Option<RankingWindow>) -> Arc<[Key]> {
    let base = namespace(prefix, "ranking").tag(name);
    match window {
        None => ["scores", "newcomers"].map(|part| base.part(part)).into(),
        // Every call will fail, and the buckets may be too many to name.
        Some(window) if window.fault().is_some() => Arc::new([]),
        Some(RankingWindow { buckets, bucket_millis, .. }) => {
            let base = base.part(format!("{buckets}x{bucket_millis}"));
            let fixed = ["scores", "newcomers", "period"].map(|part| base.part(part));
            fixed.into_iter().chain((0..buckets).map(|bucket| base.part(bucket))).collect()
        }
    }
}

impl<M> Clone for Ranking<M> {
    fn clone(&self) -> Self {
        Self {
            redis: self.redis.clone(),
            name: self.name.clone(),
            keys: self.keys.clone(),
            ..*self
        }
    }
}

impl<M> fmt::Debug for Ranking<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ranking")
            .field("name", &self.name)
            .field("window", &self.window)
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}
