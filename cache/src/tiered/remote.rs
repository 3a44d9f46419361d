//! The Redis level. `entry.lua` is its other half.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use respire::{
    Arg, Bytes, Call, Client, Command, Error, ErrorKind, FromReply, Key, Result, Script,
};
use tokio::sync::Semaphore;

use super::budget::CHUNK;
use super::entry::{Entry, Record};
use super::id::{Id, unique};
use super::notice::Notice;
use super::settings::{Settings, millis};
use super::stats::Recorder;

static ENTRY: Script = Script::new(include_str!("entry.lua"));

pub(super) struct Remote {
    pub(super) redis: Client,
    pub(super) prefix: Key,
    pub(super) channel: Key,
    pub(super) settings: Settings,
    pub(super) recorder: Recorder,
    /// Signs this instance's notices, which it has acted on before they come back.
    signature: AtomicU64,
    /// Whether there may be several primaries, as of the last count.
    is_sharded: AtomicBool,
    /// Keeps a large batch's renewals from crowding out other calls.
    renewals: Semaphore,
}

/// Who holds a lease. `grant` is 0 until the server's answer is known.
#[derive(Clone, Copy)]
pub(super) struct Holder {
    pub(super) owner: u64,
    pub(super) grant: u64,
}

/// What a lookup found. An entry beside `Granted` or `Busy` is stale.
pub(super) enum Lookup {
    Fresh(Entry),
    Granted(u64, Option<Entry>),
    /// Another holds the lease, for this much longer unless it renews.
    Busy(Duration, Option<Entry>),
    HeldOff,
}

impl Remote {
    pub(super) fn new(redis: Client, prefix: Key, settings: Settings) -> Self {
        let (channel, signature) = (prefix.part("notices"), AtomicU64::new(unique()));
        Self {
            redis,
            prefix,
            channel,
            settings,
            recorder: Recorder::new(),
            signature,
            is_sharded: true.into(),
            renewals: Semaphore::new(CHUNK),
        }
    }

    /// Reads a fresh entry with plain commands, which cost the server a fraction of a script.
    /// `None` means that only [`look_up`](Self::look_up) can tell.
    pub(super) async fn peek(
        &self,
        key: &Key,
        needs_time_left: bool,
        timeout: Duration,
    ) -> Result<Option<Entry>> {
        let redis = &self.redis;
        let get = || redis.get(key).decode::<Option<Bytes>>();
        let found = if self.is_timed(needs_time_left) {
            // Boxed, to keep the future of the other case small.
            let found = Box::pin(redis.pipeline((redis.ttl(key), get())).timeout(timeout)).await;
            found.map(|(ttl, text)| Entry::if_fresh(text?, Some(ttl.expires()?)))
        } else {
            get().timeout(timeout).await.map(|text| Entry::if_fresh(text?, None))
        };
        found.or_else(|error| if error.code() == Some("WRONGTYPE") { Ok(None) } else { Err(error) })
    }

    /// [`peek`](Self::peek) for each key, in one round trip to each node. Failures are reported.
    pub(super) async fn peek_many(
        &self,
        keys: &[&Key],
        needs_time_left: bool,
        timeout: Duration,
    ) -> Vec<Option<Entry>> {
        let report = |error: Error| self.report_failure(&error);
        if self.is_sharded.load(SeqCst) {
            // One command for all would fail as a whole with any one shard.
            let peeks: Vec<_> =
                keys.iter().map(|key| self.peek(key, needs_time_left, timeout)).collect();
            return join_all(peeks)
                .await
                .into_iter()
                .map(|one| one.map_err(report).ok()?)
                .collect();
        }
        let texts = self.redis.mget(keys).decode::<Vec<Option<Bytes>>>();
        let entries = if self.is_timed(needs_time_left) {
            let ttls: Vec<_> = keys.iter().map(|key| self.redis.ttl(key)).collect();
            self.redis.pipeline((ttls, texts)).timeout(timeout).await.map(|(ttls, texts)| {
                let found = ttls.into_iter().zip(texts);
                found.map(|(ttl, text)| Entry::if_fresh(text?, Some(ttl.expires()?))).collect()
            })
        } else {
            let texts = texts.timeout(timeout).await;
            texts.map(|texts| texts.into_iter().map(|text| Entry::if_fresh(text?, None)).collect())
        };
        entries.map_err(report).unwrap_or_default()
    }

    /// Whether a peek has to ask for the key's time to live.
    fn is_timed(&self, needs_time_left: bool) -> bool {
        needs_time_left || !self.settings.stale_for().is_zero()
    }

    pub(super) fn count_shards(&self) {
        let primaries = self.redis.stats().nodes.iter().filter(|node| node.is_primary).count();
        self.is_sharded.store(primaries != 1, SeqCst);
    }

    /// Reads an entry and, unless it is fresh and not the `unreadable` one, asks for the lease.
    pub(super) async fn look_up(
        &self,
        id: &Id,
        owner: u64,
        unreadable: u64,
        timeout: Duration,
    ) -> Result<Lookup> {
        let (lease, stale_for) = (millis(self.settings.lease), millis(self.settings.stale_for()));
        let call =
            self.call(&id.key, "read", |c| c.arg(owner).arg(lease).arg(stale_for).arg(unreadable));
        let (verdict, number, entry): (String, u64, Option<_>) = call.timeout(timeout).await?;
        let entry = entry.map(|(stamp, fresh_for, payload)| Entry { stamp, fresh_for, payload });
        match (verdict.as_str(), entry) {
            ("fresh", Some(entry)) => Ok(Lookup::Fresh(entry)),
            ("granted", stale) => Ok(Lookup::Granted(number, stale)),
            ("busy", stale) => Ok(Lookup::Busy(Duration::from_millis(number), stale)),
            ("held", _) => Ok(Lookup::HeldOff),
            _ => Err(Error::new(ErrorKind::Decode, "the cache's script gave an unknown answer")),
        }
    }

    /// Says whether the lease is still held.
    pub(super) async fn renew(&self, id: &Id, holder: Holder, timeout: Duration) -> Result<bool> {
        let _turn = self.renewals.acquire().await;
        let term = millis(self.settings.lease);
        let call = self.call(&id.key, "renew", |c| c.arg(holder.owner).arg(holder.grant).arg(term));
        call.timeout(timeout).await
    }

    /// Ends the lease and stores `record`, if the lease is still held. Says whether it was.
    pub(super) async fn finish(&self, id: &Id, holder: Holder, record: Record) -> Result<bool> {
        let notice = self.signed(Notice::Done(&id.name));
        self.call(&id.key, "finish", |c| {
            record.append_to(c.arg(holder.owner).arg(holder.grant).arg(&self.channel).arg(notice))
        })
        .await
    }

    /// Replaces whatever is there, a lease included, and publishes `notice` in the same step.
    pub(super) async fn write(
        &self,
        key: &[u8],
        record: Record,
        notice: Option<Notice<'_>>,
    ) -> Result<()> {
        let notice = notice.map(|notice| self.signed(notice)).unwrap_or_default();
        self.call(key, "write", |c| record.append_to(c.arg(&self.channel).arg(notice))).await
    }

    pub(super) async fn publish(&self, notice: Notice<'_>) -> Result<()> {
        self.redis.publish(&self.channel, self.signed(notice)).idempotent().await.map(drop)
    }

    fn call<R: FromReply>(
        &self,
        key: impl Arg,
        operation: &str,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Call<'_, R> {
        let call = self.redis.eval(&ENTRY, [key], [operation]);
        call.option(arguments).decode().idempotent()
    }

    fn signed(&self, notice: Notice<'_>) -> Vec<u8> {
        notice.encode(self.signature.load(SeqCst))
    }

    pub(super) fn is_own(&self, sender: Option<u64>) -> bool {
        sender == Some(self.signature.load(SeqCst))
    }

    /// A write that failed may yet run, and its notice must then be obeyed like anyone's.
    pub(super) fn disown_notices(&self) {
        self.signature.store(unique(), SeqCst);
    }

    pub(super) fn warn(&self, what: &str, cause: &dyn Display) {
        self.recorder.warn(self.prefix.as_str(), what, cause);
    }

    pub(super) fn report_failure(&self, cause: &dyn Display) {
        self.recorder.count(|stats| stats.redis_errors += 1);
        self.warn("the cache is doing without Redis", cause);
    }
}
