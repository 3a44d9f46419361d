//! Counting in Redis, and writing the counts to a database in batches.

mod batch;

use std::fmt;
use std::marker::PhantomData;

use bytes::Bytes;
use respire::resp::decode_bulk;
use respire::{Arg, Client, Error, ErrorKind, FromReply, Key, ReadFrom, Result, Script};

pub use self::batch::CounterBatch;
use crate::namespace::{DEFAULT_PREFIX, namespace};
use crate::script::script;
use crate::token::random_hex;
use crate::readable::readable_as;

/// The server does nothing else while it makes a batch.
const LARGEST_BATCH: usize = 10_000;

/// A batch's id, the number of items left waiting, and the counts.
type Taken = (String, usize, Vec<(Bytes, i64)>);

static TAKE: Script<Option<Taken>> = script!("take.lua");
static FINISH: Script<()> = Script::new(
    "if redis.call('HGET', KEYS[1], 'id') == ARGV[1] then redis.call('UNLINK', KEYS[1]) end",
);
static PENDING: Script<Vec<(i64, i64)>> = Script::new(
    "local counts = {}
     for i, item in ipairs(ARGV) do
       counts[i] = {redis.call('HGET', KEYS[1], item) or 0, redis.call('HGET', KEYS[2], ':' .. item) or 0}
     end
     return counts",
);

/// Counters for items of type `K`, kept in Redis until they are flushed to a database.
///
/// ```no_run
/// # use respire_recipes::{CounterBatch, Counters};
/// # async fn store_once(_: CounterBatch<i64>) -> respire::Result<()> { Ok(()) }
/// # async fn example(redis: respire::Client) -> respire::Result<()> {
/// let views: Counters<i64> = Counters::new(&redis, "views");
/// views.incr(7).await?;
/// views.flush(|batch| store_once(batch)).await?;
/// # Ok(()) }
/// ```
///
/// A batch stays in Redis until the database has it, so the application may die at any point.
pub struct Counters<K = String> {
    redis: Client,
    name: String,
    /// The counts that wait, and the unfinished batch.
    keys: [Key; 2],
    batch_size: usize,
    item: PhantomData<fn() -> K>,
}

impl<K: FromReply> Counters<K> {
    /// The counters of this name, shared by every process that uses it.
    pub fn new(redis: &Client, name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            redis: redis.reading_from(ReadFrom::Primary),
            keys: keys(DEFAULT_PREFIX, &name),
            name,
            batch_size: 500,
            item: PhantomData,
        }
    }

    /// What the keys start with: `respire` unless set.
    #[must_use]
    pub fn prefix(mut self, prefix: impl AsRef<str>) -> Self {
        self.keys = keys(prefix.as_ref(), &self.name);
        self
    }

    /// The most items in one batch, from 1 to 10,000: 500 unless set.
    #[must_use]
    pub fn batch_size(mut self, items: usize) -> Self {
        self.batch_size = items;
        self
    }

    /// Adds one to an item's count.
    pub async fn incr(&self, item: impl Arg) -> Result<()> {
        self.add(item, 1).await
    }

    /// Adds `amount`, which may be negative. If the reply is lost, the call is not sent again.
    pub async fn add(&self, item: impl Arg, amount: i64) -> Result<()> {
        let item = readable_as::<K>("item", item)?;
        self.redis.hincrby(&self.keys[0], item, amount).await.map(drop)
    }

    /// What has been added to an item and not yet flushed. Add it to the database's figure.
    pub async fn pending(&self, item: impl Arg) -> Result<i64> {
        Ok(self.pending_each([item]).await?.into_iter().sum())
    }

    /// [`pending`](Self::pending) for each of several items, in one round trip.
    pub async fn pending_each(&self, items: impl IntoIterator<Item: Arg>) -> Result<Vec<i64>> {
        let items = items.into_iter().map(|item| readable_as::<K>("item", item));
        let items = items.collect::<Result<Vec<_>>>()?;
        let counts = self.redis.eval(&PENDING, &self.keys, items).idempotent().await?;
        let too_large = || Error::new(ErrorKind::Decode, "the pending count does not fit an i64");
        counts.into_iter().map(|(a, b)| a.checked_add(b).ok_or_else(too_large)).collect()
    }

    /// Hands the backlog to `store`, batch by batch, and gives the number of batches.
    ///
    /// `store` must record the batch's id and add its counts in one transaction, and return `Ok`
    /// without adding them if it has the id already. A batch comes again if `store` fails or this
    /// call is cancelled, and flushers that run at once may get the same one.
    ///
    /// The work is limited by the size of the backlog at the start, so it ends under any load.
    pub async fn flush<E, Stored>(
        &self,
        mut store: impl FnMut(CounterBatch<K>) -> Stored,
    ) -> Result<usize, E>
    where
        Stored: Future<Output = Result<(), E>>,
        E: From<Error>,
    {
        let (mut done, mut limit) = (0, 1);
        while done < limit {
            let Some((batch, waiting)) = self.take().await? else { break };
            if done == 0 {
                limit += waiting.div_ceil(self.batch_size);
            }
            let id = batch.id.clone();
            store(batch).await?;
            self.redis.eval(&FINISH, &self.keys[1..], [id]).idempotent().await?;
            done += 1;
        }
        Ok(done)
    }

    async fn take(&self) -> Result<Option<(CounterBatch<K>, usize)>> {
        let size = self.batch_size;
        if !(1..=LARGEST_BATCH).contains(&size) {
            let message = format!("the batch size must be from 1 to {LARGEST_BATCH}, not {size}");
            return Err(Error::new(ErrorKind::Config, message));
        }
        let random = random_hex::<16>()?;
        let taken = self.redis.eval(&TAKE, &self.keys, (size, random)).idempotent().await?;
        let Some((id, waiting, mut counts)) = taken else { return Ok(None) };
        // One order, so that transactions which run at once cannot deadlock.
        counts.sort_unstable();
        let counts = counts.into_iter().map(|(item, count)| match decode_bulk(&item) {
            Ok(item) => Ok((item, count)),
            Err(error) => Err(Error::new(ErrorKind::Decode, format!("in batch {id}: {error}"))),
        });
        let counts = counts.collect::<Result<_>>()?;
        Ok(Some((CounterBatch { id, counts }, waiting)))
    }
}

fn keys(prefix: &str, name: &str) -> [Key; 2] {
    let base = namespace(prefix, "counter").tag(name);
    [base.part("waiting"), base.part("batch")]
}

impl<K> Clone for Counters<K> {
    fn clone(&self) -> Self {
        Self {
            redis: self.redis.clone(),
            name: self.name.clone(),
            keys: self.keys.clone(),
            ..*self
        }
    }
}

impl<K> fmt::Debug for Counters<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Counters").field("name", &self.name).finish_non_exhaustive()
    }
}
