//! Replies as stretches of the blocks that they were read into.

use std::ops::Range;

use bytes::Bytes;
use respire_resp::decode_within;

use crate::error::is_error_reply;

/// One reply within a block.
pub(crate) struct Piece<'a> {
    pub(crate) block: &'a Bytes,
    pub(crate) range: Range<usize>,
}

/// The replies to a batch. They share one reference to each block, where a `Bytes` apiece would
/// cost two atomic operations for every command.
#[derive(Default)]
pub(crate) struct Frames {
    blocks: Vec<Bytes>,
    places: Vec<(usize, Range<usize>)>,
    has_error: bool,
}

impl Piece<'_> {
    #[inline]
    pub(crate) fn as_slice(&self) -> &[u8] {
        &self.block[self.range.clone()]
    }

    #[inline]
    pub(crate) fn into_bytes(self) -> Bytes {
        // Sharing the block costs two atomic operations, which the commonest reply can do without.
        match self.as_slice() {
            b"+OK\r\n" => Bytes::from_static(b"+OK\r\n"),
            _ => self.block.slice(self.range),
        }
    }
}

impl Frames {
    /// Adds a reply, after which `more` are expected.
    #[inline]
    pub(super) fn push(&mut self, reply: Piece<'_>, more: usize) {
        if self.blocks.last().is_none_or(|last| last.as_ptr() != reply.block.as_ptr()) {
            self.blocks.push(reply.block.clone());
            self.places.reserve(more + 1);
        }
        self.has_error |= is_error_reply(reply.as_slice());
        self.places.push((self.blocks.len() - 1, reply.range));
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub(crate) fn has_error(&self) -> bool {
        self.has_error
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<Piece<'_>> {
        let (block, range) = self.places.get(index)?;
        Some(Piece { block: &self.blocks[*block], range: range.clone() })
    }

    /// Puts the elements of the last reply in place of all the replies, if it is an array of `len`
    /// and none of them is an error. Returns whether it did.
    pub(crate) fn unwrap_last(&mut self, len: usize) -> bool {
        let Some((block, range)) = self.places.last().cloned() else { return false };
        let (bytes, replies) = (&self.blocks[block], self.places.len());
        let unwrapped = decode_within(bytes, range, |array| {
            let mut elements = array.items()?;
            while let Some(element) = elements.next_raw()?.filter(|raw| !is_error_reply(raw)) {
                let start = element.as_ptr().addr() - bytes.as_ptr().addr();
                self.places.push((block, start..start + element.len()));
            }
            Ok(elements.is_empty())
        });
        let is_whole = matches!(unwrapped, Ok(true)) && self.places.len() == replies + len;
        self.places.drain(if is_whole { 0..replies } else { replies..self.places.len() });
        is_whole
    }

    pub(crate) fn to_vec(&self) -> Vec<Bytes> {
        self.places.iter().map(|(block, range)| self.blocks[*block].slice(range.clone())).collect()
    }
}
