use bytes::Bytes;

use super::{DecodeError, Reply};
use crate::lexer::{self, Head, Kind, SHORTEST_VALUE};
use crate::protocol_error::{Fault, ProtocolError};

/// The least that is worth keeping a frame's buffer alive for.
const LARGE: usize = 64 << 10;

/// A position in a frame.
pub(super) struct Cursor<'a> {
    pub(super) rest: &'a [u8],
    /// The values that have been announced, at any depth, and not yet begun.
    pub(super) owed: usize,
    frame: Option<&'a Bytes>,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub(super) fn new(rest: &'a [u8], frame: Option<&'a Bytes>) -> Self {
        Self { rest, owed: 1, frame }
    }

    #[inline(always)]
    pub(super) fn reply(&mut self) -> Result<Reply<'_, 'a>, DecodeError> {
        Ok(Reply { head: self.read()?, cursor: self })
    }

    #[inline(always)]
    fn read(&mut self) -> Result<Head<'a>, DecodeError> {
        let (head, rest) = lexer::next(self.rest)?;
        let mut owed = self.owed.saturating_sub(1);
        if !head.kind.is_scalar() {
            // Checking every claim against the bytes at hand makes it safe to reserve for it.
            owed = owed.saturating_add(head.count());
            if !head.kind.is_plain() || owed > rest.len() / SHORTEST_VALUE {
                return Err(unreadable(head.kind));
            }
        }
        (self.rest, self.owed) = (rest, owed);
        Ok(head)
    }

    /// Passes over values until only `owed` remain.
    #[inline(always)]
    pub(super) fn skip_to(&mut self, owed: usize) -> Result<(), DecodeError> {
        if self.owed > owed { self.skip(owed) } else { Ok(()) }
    }

    #[inline(never)]
    fn skip(&mut self, owed: usize) -> Result<(), DecodeError> {
        while self.owed > owed {
            self.read()?;
        }
        Ok(())
    }

    /// Shares or copies `part`, which lies in the frame.
    #[inline]
    pub(super) fn own(&self, part: &[u8]) -> Bytes {
        match self.frame {
            Some(frame) if part.len() >= LARGE && part.len() >= frame.len().div_ceil(2) => {
                frame.slice_ref(part)
            }
            _ => Bytes::copy_from_slice(part),
        }
    }
}

#[cold]
fn unreadable(kind: Kind) -> DecodeError {
    if kind.is_plain() {
        return ProtocolError::from(Fault::TRUNCATED).into();
    }
    DecodeError::new("the frame holds an attribute or a streamed type; flatten it first")
}
