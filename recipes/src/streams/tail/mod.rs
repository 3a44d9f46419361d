//! Following a stream without a group.

mod builder;
mod cursor;
mod source;

use std::collections::VecDeque;
use std::fmt;

use futures_util::future::BoxFuture;
use respire::commands::StreamFields;
use respire::resp::DecodeFn;
use respire::{Client, Error, ErrorKind, Result, StreamId};

pub use self::builder::TailBuilder;
use self::cursor::Cursor;
pub(super) use self::source::stats;
use self::source::{Read, Source};
use super::entry::RawEntry;

/// Every entry of a stream, in order and once each, across reconnects. The server keeps no record
/// of it; for entries that must not be lost, use a [`Worker`](super::Worker).
///
/// ```no_run
/// use respire_recipes::{Tail, TailEvent};
///
/// # async fn example(redis: respire::Client) -> respire::Result<()> {
/// let mut prices = Tail::builder(&redis, "prices").start().await?;
/// if let TailEvent::Entry { id, fields } = prices.next().await? {
///     println!("{id}: {fields:?}");
/// }
/// # Ok(()) }
/// ```
pub struct Tail<T = StreamFields> {
    source: Source,
    cursor: Cursor,
    buffer: VecDeque<RawEntry>,
    decode: DecodeFn<T>,
    /// Outlives a cancelled `next`, so that the following one goes on with it.
    reading: Option<BoxFuture<'static, Result<Read>>>,
}

/// What a [`Tail`] gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TailEvent<T = StreamFields> {
    /// The next entry.
    Entry {
        /// Its id, which [`TailBuilder::after`] takes to go on from here.
        id: StreamId,
        /// Its fields.
        fields: T,
    },
    /// The stream was trimmed past this place, or deleted.
    Gap {
        /// How many entries were missed. `None` if the server cannot tell; it may then be none.
        lost: Option<u64>,
    },
}

impl Tail {
    /// Settings for a tail of `stream`, which need not exist yet.
    pub fn builder(redis: &Client, stream: impl AsRef<[u8]>) -> TailBuilder {
        TailBuilder::new(redis, stream.as_ref())
    }
}

impl<T> Tail<T> {
    /// Waits for an entry, through any outage. Cancelling it loses nothing.
    ///
    /// An entry that does not decode is an error of kind [`Decode`](ErrorKind::Decode) with its id,
    /// and the next call goes on behind it. Any other error will not pass by itself.
    pub async fn next(&mut self) -> Result<TailEvent<T>> {
        loop {
            if let Some(entry) = self.buffer.pop_front() {
                let id = entry.id;
                let fields = entry.decode(self.decode).map_err(|error| {
                    Error::new(ErrorKind::Decode, format!("entry {id} does not decode: {error}"))
                })?;
                return Ok(TailEvent::Entry { id, fields });
            }
            let start = || Box::pin(self.source.clone().read(self.cursor)) as _;
            let read = self.reading.get_or_insert_with(start).await;
            self.reading = None;
            let Read { cursor, gap, entries } = read?;
            (self.cursor, self.buffer) = (cursor, entries.into());
            if let Some(gap) = gap {
                return Ok(TailEvent::Gap { lost: gap.lost });
            }
        }
    }
}

impl<T> fmt::Debug for Tail<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tail").field("stream", &self.source.stream).finish_non_exhaustive()
    }
}
