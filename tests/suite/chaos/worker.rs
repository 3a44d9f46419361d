//! One caller. It knows what each reply to it may be, since nobody else uses its keys.

use std::ops::AddAssign;
use std::time::Duration;

use fastrand::Rng;
use respire::{Client, ErrorKind, Result};

const CALLS: usize = 80;
/// The one key that all workers share.
pub(super) const WATCHED: &str = "watched";

/// How the increments of one counter ended.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub(super) acknowledged: i64,
    pub(super) unknown: i64,
    pub(super) cancelled: i64,
}

impl Tally {
    pub(super) fn allows(&self, count: i64) -> bool {
        (self.acknowledged..=self.acknowledged + self.unknown + self.cancelled).contains(&count)
    }

    /// Notes how an increment ended, where `None` is a cancellation.
    fn note(&mut self, outcome: Option<Result<i64>>) -> Option<i64> {
        match outcome.map(expected) {
            Some(Ok(count)) => {
                self.acknowledged += 1;
                return Some(count);
            }
            Some(Err(error)) => self.unknown += i64::from(error.may_have_run()),
            None => self.cancelled += 1,
        }
        None
    }

    /// Like `note`, for a counter that nobody else increments.
    fn check(&mut self, outcome: Option<Result<i64>>) {
        let count = self.note(outcome);
        assert!(count.is_none_or(|count| self.allows(count)), "{count:?} after {self:?}");
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.acknowledged += other.acknowledged;
        self.unknown += other.unknown;
        self.cancelled += other.cancelled;
    }
}

/// A broken network explains only some errors.
fn expected<T>(result: Result<T>) -> Result<T> {
    result.inspect_err(|error| {
        use ErrorKind::{Connection, Timeout, Unavailable};
        assert!(matches!(error.kind(), Connection | Timeout | Unavailable), "{error:?}");
    })
}

/// Awaits `call`, but one time in eight gives up after a few milliseconds at most.
async fn fickle<T>(random: &mut Rng, call: impl Future<Output = T>) -> Option<T> {
    if random.u8(..8) > 0 {
        return Some(call.await);
    }
    tokio::time::timeout(Duration::from_micros(random.u64(..3000)), call).await.ok()
}

pub(super) struct Worker {
    redis: Client,
    id: u64,
    random: Rng,
    single: Tally,
    piped: Tally,
    paired: Tally,
    pub(super) watched: Tally,
}

impl Worker {
    pub(super) fn new(redis: Client, id: u64, seed: u64) -> Self {
        let [single, piped, paired, watched] = [Tally::default(); 4];
        Self { redis, id, random: Rng::with_seed(seed << 32 | id), single, piped, paired, watched }
    }

    pub(super) fn name_key(&self) -> String {
        self.key("name")
    }

    /// Some names are long enough to span reads.
    pub(super) fn name(&self) -> String {
        format!("worker {};", self.id).repeat(1 + self.id.pow(3) as usize)
    }

    pub(super) fn pair_keys(&self) -> [String; 2] {
        ["left", "right"].map(|side| self.key(side))
    }

    pub(super) fn counters(&self) -> [(String, Tally); 3] {
        [("single", self.single), ("piped", self.piped), ("left", self.paired)]
            .map(|(name, tally)| (self.key(name), tally))
    }

    fn key(&self, name: &str) -> String {
        format!("{name}:{}", self.id)
    }

    pub(super) async fn run(mut self) -> Self {
        for turn in 0..CALLS {
            match self.random.u8(..9) {
                0 | 1 => self.count().await,
                2 | 3 => self.read().await,
                4 | 5 => self.pipeline(turn).await,
                6 | 7 => self.transaction().await,
                _ => self.watch().await,
            }
        }
        self
    }

    async fn count(&mut self) {
        let mut call = self.redis.incr(self.key("single"));
        if self.random.u8(..4) == 0 {
            call = call.timeout(Duration::from_micros(self.random.u64(..3000)));
        }
        self.single.check(fickle(&mut self.random, call).await);
    }

    async fn read(&mut self) {
        let call = self.redis.get(self.name_key());
        if let Some(Ok(name)) = fickle(&mut self.random, call).await.map(expected) {
            assert!(name == Some(self.name()), "another's reply");
        }
    }

    async fn pipeline(&mut self, turn: usize) {
        let (redis, token) = (&self.redis, format!("{}/{turn}", self.id));
        let echo = redis.command("ECHO").arg(&token).decode::<String>();
        let calls = (redis.get(self.name_key()), redis.incr(self.key("piped")), echo);
        let outcome = fickle(&mut self.random, redis.pipeline(calls).each()).await;
        let own = self.name();
        self.piped.check(outcome.map(|results| {
            let (name, count, echo) = results?;
            assert!(expected(name).ok().is_none_or(|name| name == Some(own)), "another's reply");
            assert!(expected(echo).ok().is_none_or(|echo| echo == token), "another's reply");
            count
        }));
    }

    async fn transaction(&mut self) {
        let calls = self.pair_keys().map(|key| self.redis.incr(key));
        let outcome = fickle(&mut self.random, self.redis.multi(calls)).await;
        self.paired.check(outcome.map(|counts| {
            let [left, right] = counts?;
            assert_eq!(left, right);
            Ok(left)
        }));
    }

    async fn watch(&mut self) {
        let call = self.redis.watch([WATCHED], |tx| async move {
            let before = tx.get(WATCHED).decode::<Option<i64>>().await?.unwrap_or(0);
            let after = tx.multi(tx.incr(WATCHED)).await?;
            assert_eq!(after, before + 1, "it committed unwatched");
            Ok(after)
        });
        self.watched.note(fickle(&mut self.random, call).await);
    }
}
