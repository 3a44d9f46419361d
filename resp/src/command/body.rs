use bytes::Bytes;

use crate::encoder::{put_blob, put_header};

/// An argument this long is held apart, so that it can be written without another copy.
pub(super) const LARGE: usize = 16 << 10;
/// With the tag and the length, this fills a whole number of words.
const INLINE: usize = 166;
/// The most that a length and two line endings add to an inline argument.
const FRAMING: usize = "$100\r\n\r\n".len();

/// A command's arguments, encoded as bulk strings.
#[derive(Clone)]
pub(super) enum Body {
    Inline { used: u8, encoded: [u8; INLINE] },
    Spilled(Spilled),
}

#[derive(Clone)]
pub(super) struct Spilled {
    encoded: Vec<u8>,
    shared: Vec<Shared>,
    pub(super) failure: Option<String>,
}

/// A large argument, and the place in the encoded bytes from which it was left out.
#[derive(Clone)]
pub(super) struct Shared {
    pub(super) offset: usize,
    pub(super) bytes: Bytes,
}

impl Body {
    #[inline]
    pub(super) const fn new() -> Self {
        Self::Inline { used: 0, encoded: [0; INLINE] }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let len = bytes.len();
        if let Self::Inline { used, encoded } = self
            && let start = usize::from(*used)
            && let Some(room) = encoded.get_mut(start..start + len + FRAMING)
        {
            let digit = |place: u8| b'0' + len as u8 / place % 10;
            let (header, width) = match len {
                0..10 => ([b'$', digit(1), b'\r', b'\n', 0, 0], 4),
                10..100 => ([b'$', digit(10), digit(1), b'\r', b'\n', 0], 5),
                _ => ([b'$', digit(100), digit(10), digit(1), b'\r', b'\n'], 6),
            };
            room[..header.len()].copy_from_slice(&header);
            room[width..][..len].copy_from_slice(bytes);
            room[width + len..][..2].copy_from_slice(b"\r\n");
            *used = (start + width + len + 2) as u8;
        } else {
            self.push_spilled(bytes);
        }
    }

    #[inline(never)]
    fn push_spilled(&mut self, bytes: &[u8]) {
        if bytes.len() >= LARGE {
            self.spill(0).share(Bytes::copy_from_slice(bytes));
        } else {
            put_blob(&mut self.spill(bytes.len()).encoded, b'$', bytes);
        }
    }

    /// Moves to the heap if need be, with room for `extra` bytes and a few options after them.
    pub(super) fn spill(&mut self, extra: usize) -> &mut Spilled {
        match self {
            Self::Spilled(spilled) => spilled,
            Self::Inline { .. } => {
                let mut encoded = Vec::with_capacity(2 * INLINE + extra);
                encoded.extend_from_slice(self.parts().0);
                *self = Self::Spilled(Spilled { encoded, shared: Vec::new(), failure: None });
                self.spill(extra)
            }
        }
    }

    #[inline]
    pub(super) fn parts(&self) -> (&[u8], &[Shared]) {
        match self {
            Self::Inline { used, encoded } => (&encoded[..usize::from(*used)], &[]),
            Self::Spilled(spilled) => (&spilled.encoded, &spilled.shared),
        }
    }

    #[inline]
    pub(super) fn failure(&self) -> Option<&str> {
        match self {
            Self::Inline { .. } => None,
            Self::Spilled(spilled) => spilled.failure.as_deref(),
        }
    }
}

impl Spilled {
    pub(super) fn share(&mut self, bytes: Bytes) {
        put_header(&mut self.encoded, b'$', bytes.len());
        self.shared.push(Shared { offset: self.encoded.len(), bytes });
        self.encoded.extend_from_slice(b"\r\n");
    }
}
