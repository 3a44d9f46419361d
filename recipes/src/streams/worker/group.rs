//! What a worker asks of the server.

use std::time::Duration;

use respire::commands::{Eval, StreamRead};
use respire::{Bytes, Call, Client, Error, ErrorKind, FromReply, Result, Script, StreamId};

use crate::streams::entry::RawEntry;
use crate::streams::outage::code;

/// The consumer that owns entries that were handed back. So whatever is pending for a worker and
/// not held by it was lost on the way, or left by its last life.
pub(super) const WAITING: &str = "respire:waiting";

static STEPS: Script<()> = Script::new(include_str!("group.lua"));

/// One consumer's view of its group.
#[derive(Debug)]
pub(super) struct Group {
    pub(super) redis: Client,
    pub(super) stream: Bytes,
    pub(super) name: Bytes,
    pub(super) consumer: String,
    pub(super) dead_letters: Bytes,
    pub(super) start: StreamId,
    pub(super) batch: usize,
    pub(super) max_deliveries: u64,
    pub(super) claim_after: Duration,
    pub(super) retry_after: Duration,
}

/// The id after which the next page starts, if there may be one, and entries with their deliveries.
pub(super) type Page = (Option<StreamId>, Vec<(RawEntry, u64)>);

/// An entry to hand back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Release {
    pub(super) id: StreamId,
    pub(super) deliveries: u64,
    pub(super) delay: Duration,
}

impl Group {
    pub(super) async fn create(&self) -> Result<()> {
        let create = self.redis.xgroup_create(&self.stream, &self.name, self.start);
        unless("BUSYGROUP", create.mkstream().idempotent().await)
    }

    /// Finds out now, and not at the first bad entry, whether dead letters can be written.
    pub(super) async fn check_dead_letters(&self) -> Result<()> {
        let kind: String = self.step_on(&[&self.stream, &self.dead_letters], "check").await?;
        if kind == "none" || kind == "stream" {
            return Ok(());
        }
        let message = format!("the dead-letter key holds a {kind}, and must be a stream");
        Err(Error::new(ErrorKind::Config, message))
    }

    pub(super) async fn read_new(&self, count: usize, wait: Duration) -> Result<Vec<RawEntry>> {
        let read = self.redis.xreadgroup(&self.name, &self.consumer, [&self.stream]);
        let mut streams: Vec<StreamRead<RawEntry, ()>> =
            read.count(count as u64).block(wait).decode().await?;
        Ok(streams.pop().map(|stream| stream.entries).unwrap_or_default())
    }

    pub(super) async fn take_own(&self, after: StreamId, count: usize) -> Result<Page> {
        self.step("own").arg(after).arg(count).idempotent().await
    }

    pub(super) async fn take_idle(&self, after: StreamId, count: usize) -> Result<Page> {
        self.step("idle").arg(after).arg(count).arg(self.claim_after.as_millis()).await
    }

    /// Records a delivery, unless the entry is no longer ours.
    pub(super) async fn count(&self, id: StreamId, deliveries: u64) -> Result<bool> {
        self.step("count").arg(id).arg(deliveries).idempotent().await
    }

    pub(super) async fn ack(&self, ids: &[StreamId]) -> Result<()> {
        self.redis.xack(&self.stream, &self.name, ids).idempotent().decode().await
    }

    pub(super) async fn renew(&self, ids: &[StreamId]) -> Result<()> {
        unless("NOGROUP", self.step("renew").args(ids).idempotent().await)
    }

    /// Makes each entry look so idle that it is claimed after its delay.
    pub(super) async fn release(&self, entries: &[Release]) -> Result<()> {
        let call = entries.iter().fold(self.step("release").arg(WAITING), |call, entry| {
            let idle = self.claim_after.saturating_sub(entry.delay);
            call.arg(entry.id).arg(idle.as_millis()).arg(entry.deliveries)
        });
        unless("NOGROUP", call.idempotent().await)
    }

    pub(super) async fn bury(&self, id: StreamId, deliveries: u64, reason: &str) -> Result<()> {
        let bury = self.step_on::<()>(&[&self.stream, &self.dead_letters], "bury");
        bury.arg(id).arg(deliveries).arg(reason).idempotent().await?;
        tracing::warn!(stream = ?self.stream, %id, deliveries, "an entry became a dead letter");
        Ok(())
    }

    pub(super) async fn tidy(&self) -> Result<()> {
        self.step("tidy").arg(self.claim_after.as_millis()).idempotent().await
    }

    pub(super) async fn leave(&self) -> Result<()> {
        self.step("leave").idempotent().await
    }

    fn step<T: FromReply>(&self, step: &str) -> Call<'_, T, Eval> {
        self.step_on(&[&self.stream], step)
    }

    fn step_on<T: FromReply>(&self, keys: &[&Bytes], step: &str) -> Call<'_, T, Eval> {
        self.redis.eval(&STEPS, keys, (step, &self.name, &self.consumer)).decode()
    }
}

/// Takes an error with this code for success.
pub(super) fn unless(harmless: &str, result: Result<()>) -> Result<()> {
    result.or_else(|error| if code(&error) == Some(harmless) { Ok(()) } else { Err(error) })
}
