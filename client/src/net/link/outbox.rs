//! Encoded commands on their way to the socket.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::{Buf, Bytes};
use respire_resp::Command;

/// A batch of this size is linked in instead of copied, which keeps the queue's lock short.
const LINK_FROM: usize = 4 * 1024;
const TYPICAL_COMMAND: usize = 64;
/// A drained buffer larger than this is freed at once.
const KEEP: usize = 1024 * 1024;

/// A run of bytes in which large values stay where their owners put them.
#[derive(Default)]
pub(super) struct Outbox {
    bytes: Vec<u8>,
    /// How much of `bytes` has been written.
    cursor: usize,
    /// Each value belongs before the given offset of `bytes`.
    shared: VecDeque<(usize, Bytes)>,
    shared_len: usize,
}

impl Outbox {
    /// Encodes `count` commands.
    pub(super) fn of<'c>(commands: impl Iterator<Item = &'c Command>, count: usize) -> Self {
        let mut batch =
            Self { bytes: Vec::with_capacity(TYPICAL_COMMAND * count), ..Self::default() };
        commands.for_each(|command| batch.push(command));
        batch
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.bytes.len() - self.cursor + self.shared_len
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub(super) fn push(&mut self, command: &Command) {
        command.encode_split(&mut self.bytes, |offset, value| {
            self.shared_len += value.len();
            self.shared.push_back((offset, value.clone()));
        });
    }

    /// Appends an outbox of which nothing has been written.
    pub(super) fn append(&mut self, other: Self) {
        if other.len() < LINK_FROM && other.shared.is_empty() {
            self.bytes.extend_from_slice(&other.bytes);
            return;
        }
        let here = self.bytes.len();
        self.shared_len += other.len();
        let bytes = Bytes::from(other.bytes);
        let mut start = 0;
        for (offset, value) in other.shared {
            self.shared.extend([(here, bytes.slice(start..offset)), (here, value)]);
            start = offset;
        }
        self.shared.push_back((here, bytes.slice(start..)));
    }

    /// Fills `slices` with the next bytes, `limit` of them at most, and returns those filled.
    pub(super) fn peek<'s, 'a>(
        &'a self,
        mut limit: usize,
        slices: &'s mut [IoSlice<'a>],
    ) -> &'s [IoSlice<'a>] {
        let mut start = self.cursor;
        let tail = self.shared.back().map_or(start, |(offset, _)| *offset);
        let pieces = self.shared.iter().flat_map(|(offset, value)| {
            let before = &self.bytes[std::mem::replace(&mut start, *offset)..*offset];
            [before, &value[..]]
        });
        let mut filled = 0;
        let pieces = pieces.chain([&self.bytes[tail..]]).filter(|piece| !piece.is_empty());
        for (slice, piece) in slices.iter_mut().zip(pieces) {
            let piece = &piece[..piece.len().min(limit)];
            *slice = IoSlice::new(piece);
            filled += 1;
            limit -= piece.len();
            if limit == 0 {
                break;
            }
        }
        &slices[..filled]
    }

    pub(super) fn advance(&mut self, mut count: usize) {
        while let Some((offset, value)) = self.shared.front_mut() {
            let own = count.min(*offset - self.cursor);
            self.cursor += own;
            let linked = (count - own).min(value.len());
            value.advance(linked);
            self.shared_len -= linked;
            count -= own + linked;
            if self.cursor < *offset || !value.is_empty() {
                return;
            }
            self.shared.pop_front();
        }
        self.cursor += count;
        if self.is_empty() {
            self.cursor = 0;
            self.bytes.clear();
            if self.bytes.capacity() > KEEP {
                self.bytes = Vec::new();
            }
        }
    }

    pub(super) fn shrink(&mut self) {
        self.bytes.shrink_to(LINK_FROM);
        self.shared.shrink_to(4);
    }
}
