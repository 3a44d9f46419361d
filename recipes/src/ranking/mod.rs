//! Leaderboards and hot lists.

mod calls;
mod cleanup;
mod ranked;
mod window;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use respire::internal::{Coalescer, LARGEST_SHARED};
use respire::resp::decode_bulk;
use respire::{
    Arg, Bytes, Client, Command, Error, ErrorKind, FromReply, Key, ReadFrom, Result, Script,
};

use self::calls::{Operation, run};
pub use self::ranked::Ranked;
pub use self::window::RankingWindow;
use crate::namespace::{DEFAULT_PREFIX, namespace};
use crate::readable::readable_as;
use crate::script::script;

static ADD: Script = script!("window.lua", "add.lua");
static READ: Script = script!("window.lua", "read.lua");
static REMOVE: Script = script!("window.lua", "remove.lua");

/// A read that reaches further than this gets a call of its own, so that it delays no other.
const MOST_SHARED_REACH: u32 = 100;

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
///
/// Additions or reads that wait at the same moment on this ranking or its clones share one command.
pub struct Ranking<M = String> {
    redis: Client,
    name: String,
    window: Option<RankingWindow>,
    capacity: Option<u32>,
    storage: Arc<Storage>,
    additions: Coalescer<Operation<f64>>,
    reads: Coalescer<Operation<Places>>,
    member: PhantomData<fn() -> M>,
}

/// The first place, and the members and scores from there on.
type Places = (u32, Vec<(Bytes, f64)>);

/// What every script is told of the ranking.
struct Storage {
    /// What the ranking's own keys start with.
    base: Key,
    keys: Box<[Key]>,
    namespace: Key,
    /// Zero without a window.
    bucket_millis: u64,
    decay: f64,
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
        let storage = storage(DEFAULT_PREFIX, &name, window);
        Self::stored_in(storage, redis.reading_from(ReadFrom::Primary), name, window)
    }

    fn stored_in(
        storage: Arc<Storage>,
        redis: Client,
        name: String,
        window: Option<RankingWindow>,
    ) -> Self {
        let additions = Operation::coalescer(&redis, &storage, &ADD, false);
        let reads = Operation::coalescer(&redis, &storage, &READ, true);
        Self { redis, name, window, capacity: None, storage, additions, reads, member: PhantomData }
    }

    /// What the keys start with: `respire` unless set.
    #[must_use]
    pub fn prefix(self, prefix: impl AsRef<str>) -> Self {
        let Self { redis, name, window, capacity, .. } = self;
        let storage = storage(prefix.as_ref(), &name, window);
        Self { capacity, ..Self::stored_in(storage, redis, name, window) }
    }

    /// Keeps at most this many members, in each bucket if there is a window: at least 2. Unless it
    /// is set, nobody is dropped.
    ///
    /// The better half is never dropped. Of the others, the one that has gone longest without
    /// points makes room for a newcomer, and loses its points.
    #[must_use]
    pub fn capacity(mut self, members: u32) -> Self {
        self.capacity = Some(members);
        // The additions of one call have one capacity.
        self.additions = Operation::coalescer(&self.redis, &self.storage, &ADD, false);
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
        if self.window.is_none() && self.capacity.is_none() {
            return self.redis.zincrby(&self.storage.keys[0], member, points).await;
        }
        self.check_settings()?;
        let mut arguments = Command::new(self.capacity.unwrap_or(0));
        arguments.arg(&member).arg(points);
        run(&self.additions, arguments, false, member.len() > LARGEST_SHARED).await
    }

    /// The best `count` members, best first.
    pub async fn top(&self, count: usize) -> Result<Vec<Ranked<M>>> {
        let Some(after) = count.checked_sub(1) else { return Ok(Vec::new()) };
        self.read(after, None).await
    }

    /// A member's place, if it has one.
    pub async fn rank(&self, member: impl Arg) -> Result<Option<Ranked<M>>> {
        Ok(self.around(member, 0).await?.pop())
    }

    /// A member with up to `each_side` neighbours above and below, best first. It is empty if the
    /// member has no place.
    pub async fn around(&self, member: impl Arg, each_side: usize) -> Result<Vec<Ranked<M>>> {
        let member = readable_as::<M>("member", member)?;
        self.read(each_side, Some(member)).await
    }

    /// Takes a member out, with all its points.
    pub async fn remove(&self, member: impl Arg) -> Result<()> {
        let member = readable_as::<M>("member", member)?;
        self.check_settings()?;
        let removal = Operation::<bool>::coalescer(&self.redis, &self.storage, &REMOVE, false);
        run(&removal, Command::new(member), true, true).await.map(drop)
    }

    /// The places within `reach` of a member, or of the top.
    async fn read(&self, reach: usize, member: Option<Vec<u8>>) -> Result<Vec<Ranked<M>>> {
        self.check_settings()?;
        // No sorted set is longer than this, and Lua counts that far exactly.
        let reach = u32::try_from(reach).unwrap_or(u32::MAX);
        let mut arguments = Command::empty();
        match &member {
            Some(member) => arguments.arg(reach).arg(reach).arg(member),
            None => arguments.arg("").arg(reach).arg(""),
        };
        let is_large = reach > MOST_SHARED_REACH || arguments.encoded_len() > LARGEST_SHARED;
        let (first, places) = run(&self.reads, arguments, true, is_large).await?;
        let ranked = |((member, score), rank): ((Bytes, f64), u64)| {
            Ok(Ranked { member: decode_bulk(&member)?, rank, score })
        };
        places.into_iter().zip(u64::from(first)..).map(ranked).collect()
    }

    fn check_settings(&self) -> Result<()> {
        if let Some(fault) = self.window.and_then(|window| window.fault()) {
            return Err(Error::new(ErrorKind::Config, fault));
        }
        if self.capacity.is_some_and(|members| members < 2) {
            let message = "the capacity must be at least 2: a leader and a newcomer";
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(())
    }
}

fn storage(prefix: &str, name: &str, window: Option<RankingWindow>) -> Arc<Storage> {
    let rankings = namespace(prefix, "ranking");
    let mut base = rankings.tag(name);
    let keys = match window {
        None => ["scores", "newcomers"].map(|part| base.part(part)).into(),
        // Every call will fail, and the buckets may be too many to name.
        Some(window) if window.fault().is_some() => Box::default(),
        Some(RankingWindow { buckets, bucket_millis, .. }) => {
            base = base.part(format!("{buckets}x{bucket_millis}"));
            window_keys(&base, buckets)
        }
    };
    let (bucket_millis, decay) = window.map_or((0, 1.0), |it| (it.bucket_millis, it.decay));
    Arc::new(Storage { base, keys, namespace: rankings, bucket_millis, decay })
}

fn window_keys(base: &Key, buckets: u32) -> Box<[Key]> {
    let fixed =
        ["scores", "newcomers", "period", "partial", "progress"].map(|part| base.part(part));
    fixed.into_iter().chain((0..buckets).map(|bucket| base.part(bucket))).collect()
}

impl<M> Clone for Ranking<M> {
    fn clone(&self) -> Self {
        Self {
            redis: self.redis.clone(),
            name: self.name.clone(),
            storage: self.storage.clone(),
            additions: self.additions.clone(),
            reads: self.reads.clone(),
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
