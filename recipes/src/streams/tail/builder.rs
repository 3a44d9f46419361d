//! A tail's settings.

use std::collections::VecDeque;

use respire::commands::StreamFields;
use respire::resp::DecodeFn;
use respire::{Bytes, Client, FromReply, ReadFrom, Result, StreamId};
use serde::de::DeserializeOwned;

use super::Tail;
use super::cursor::Cursor;
use super::source::{Source, stats};
use crate::streams::entry::{DEFAULT_BATCH, by_serde, check_batch};

/// The settings of a [`Tail`].
#[derive(Debug)]
#[must_use = "call `start` to get the tail"]
pub struct TailBuilder<T = StreamFields> {
    source: Source,
    after: Option<StreamId>,
    decode: DecodeFn<T>,
}

impl TailBuilder {
    pub(super) fn new(redis: &Client, stream: &[u8]) -> Self {
        let source = Source {
            redis: redis.reading_from(ReadFrom::Primary),
            stream: Bytes::copy_from_slice(stream),
            batch: DEFAULT_BATCH,
        };
        Self { source, after: None, decode: StreamFields::from_reply }
    }

    /// Reads each entry as a struct, by the rules of [`respire::Fields`].
    pub fn fields<T: DeserializeOwned>(self) -> TailBuilder<T> {
        TailBuilder { source: self.source, after: self.after, decode: by_serde }
    }

    /// Reads each entry as a `T`, such as `Vec<(String, Bytes)>` for binary values.
    pub fn fields_as<T: FromReply>(self) -> TailBuilder<T> {
        TailBuilder { source: self.source, after: self.after, decode: T::from_reply }
    }
}

impl<T> TailBuilder<T> {
    /// Starts after this id; [`StreamId::MIN`] starts with the oldest entry. Unless this is set,
    /// the tail gives what is added after [`start`](Self::start).
    pub fn after(mut self, id: StreamId) -> Self {
        self.after = Some(id);
        self
    }

    /// The most entries in one read: 256 unless set, and at most 10,000.
    pub fn batch(mut self, entries: usize) -> Self {
        self.source.batch = entries;
        self
    }

    /// Fixes the place to start from. It fails if the server cannot be reached.
    pub async fn start(self) -> Result<Tail<T>> {
        let Self { source, after, decode } = self;
        check_batch(source.batch)?;
        let cursor = Cursor::new(after, stats(&source.redis, &source.stream).await?);
        Ok(Tail { source, cursor, buffer: VecDeque::new(), decode, reading: None })
    }
}
