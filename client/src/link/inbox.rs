//! Bytes from the socket, cut into replies.

use std::mem;

use bytes::{Bytes, BytesMut};
use respire_resp::{Limits, ProtocolError, Scanner, flatten};

/// A read is not worth its system call with less room than this.
const LEAST_ROOM: usize = 4 * 1024;
const PUSH: u8 = b'>';

/// Replies are slices of a read block, which their callers hold only while they decode. Two
/// blocks take turns, so that a busy link allocates nothing.
pub(super) struct Inbox {
    buffer: BytesMut,
    spare: BytesMut,
    block: usize,
    /// The buffer has grown past `block` for one reply, and must be let go with it.
    oversized: bool,
    scanner: Scanner,
}

impl Inbox {
    pub(super) fn new(limits: Limits, block: usize) -> Self {
        Self {
            buffer: BytesMut::with_capacity(block),
            spare: BytesMut::new(),
            block,
            oversized: false,
            scanner: Scanner::new(limits),
        }
    }

    /// The buffer, with room for the next read.
    #[inline]
    pub(super) fn room(&mut self) -> &mut BytesMut {
        let room = self.buffer.capacity() - self.buffer.len();
        let missing = self.scanner.needed().saturating_sub(self.buffer.len());
        // The end of a large value is read into the room made for it: growing would double it.
        let least = if self.oversized && missing > 0 { missing } else { missing.max(LEAST_ROOM) };
        if room < least {
            self.make_room(missing + LEAST_ROOM);
        }
        &mut self.buffer
    }

    fn make_room(&mut self, room: usize) {
        let held = self.buffer.len();
        if held + room > self.block {
            self.oversized = true;
            self.buffer.reserve(room);
        } else if !self.buffer.try_reclaim(self.block - held) {
            self.spare = self.change_block();
        }
    }

    /// Moves the unread bytes to a block that nobody shares, and returns the old one.
    fn change_block(&mut self) -> BytesMut {
        let mut next = mem::take(&mut self.spare);
        if !next.try_reclaim(self.block) {
            next = BytesMut::with_capacity(self.block);
        }
        next.extend_from_slice(&self.buffer);
        self.oversized = next.len() > self.block;
        self.buffer.clear();
        mem::replace(&mut self.buffer, next)
    }

    /// Hands over each whole reply and push that has arrived.
    #[inline]
    pub(super) fn drain(
        &mut self,
        mut on_reply: impl FnMut(Bytes),
        mut on_push: impl FnMut(&[u8]),
    ) -> Result<(), ProtocolError> {
        let held = self.buffer.len();
        while !self.buffer.is_empty()
            && let Some(extent) = self.scanner.scan(&self.buffer)?
        {
            let mut frame = self.buffer.split_to(extent.len).freeze();
            if !extent.plain {
                frame = flatten(&frame, &mut on_push)?.into();
            }
            if frame.first() == Some(&PUSH) { on_push(&frame) } else { on_reply(frame) }
        }
        if self.oversized && self.buffer.len() < held {
            self.change_block();
        }
        Ok(())
    }

    /// Whether a reply has begun to arrive. A push is no sign that requests are being served.
    pub(super) fn is_mid_reply(&self) -> bool {
        self.buffer.first().is_some_and(|byte| *byte != PUSH)
    }

    pub(super) fn shrink(&mut self) {
        self.spare = BytesMut::new();
    }
}
