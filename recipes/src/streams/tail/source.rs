//! What a tail asks of the server.

use std::ops::Bound;
use std::time::Duration;

use respire::commands::StreamInfo;
use respire::{Bytes, Client, Result, StreamId};

use super::cursor::{Cursor, Gap, Stats};
use crate::streams::entry::RawEntry;
use crate::streams::outage::{Outage, is_missing_stream};

/// Deleting or emptying a stream wakes no reader, so it is looked at this often.
const WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub(super) redis: Client,
    pub(super) stream: Bytes,
    pub(super) batch: usize,
}

pub(super) struct Read {
    pub(super) cursor: Cursor,
    /// It comes before the entries.
    pub(super) gap: Option<Gap>,
    pub(super) entries: Vec<RawEntry>,
}

impl Source {
    pub(super) async fn read(self, cursor: Cursor) -> Result<Read> {
        let mut outage = Outage::default();
        loop {
            match self.attempt(cursor).await {
                Ok(read) => return Ok(read),
                Err(error) => outage.ride_out(error).await?,
            }
        }
    }

    async fn attempt(&self, mut cursor: Cursor) -> Result<Read> {
        let Self { redis, stream, batch } = self;
        if cursor.is_at_end() {
            // Only a signal: a blocking read cannot say what was trimmed in front of its entries.
            redis.xread([(stream, cursor.after())]).count(1).block(WAIT).decode::<()>().await?;
        }
        let range = redis.xrange(stream, (Bound::Excluded(cursor.after()), Bound::Unbounded));
        let range = range.count(*batch as u64).decode::<Vec<RawEntry>>();
        let both = redis.multi((redis.xinfo_stream(stream).decode(), range));
        let (info, entries) = both.idempotent().each().await?;
        let (stats, entries) = (stats_from(info)?, entries?);
        let gap = cursor.advance(stats, entries.len() as u64, entries.last().map(|last| last.id));
        Ok(Read { cursor, gap, entries })
    }
}

/// `None` if there is no such stream.
pub(in crate::streams) async fn stats(redis: &Client, stream: &Bytes) -> Result<Option<Stats>> {
    stats_from(redis.xinfo_stream(stream).decode().await)
}

fn stats_from(info: Result<StreamInfo<()>>) -> Result<Option<Stats>> {
    match info {
        Ok(StreamInfo { stats, first_entry, .. }) => Ok(Some(Stats {
            length: stats.length,
            first_id: first_entry.map(|entry| entry.id),
            last_generated_id: stats.last_generated_id,
            max_deleted_id: stats.max_deleted_id.unwrap_or(StreamId::MIN),
            added: stats.entries_added,
        })),
        Err(error) if is_missing_stream(&error) => Ok(None),
        Err(error) => Err(error),
    }
}
