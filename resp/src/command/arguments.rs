use std::fmt;
use std::iter::FusedIterator;

use super::Command;
use super::body::{LARGE, Shared};
use crate::number;

/// The name and the arguments of a [`Command`].
#[derive(Clone)]
pub struct Arguments<'a> {
    encoded: &'a [u8],
    shared: &'a [Shared],
    left: usize,
}

impl<'a> Arguments<'a> {
    #[inline]
    pub(super) fn new(encoded: &'a [u8], shared: &'a [Shared], left: usize) -> Self {
        Self { encoded, shared, left }
    }

    /// Appends the next `count` arguments to `command`, sharing the large ones.
    pub(super) fn copy_to(&mut self, command: &mut Command, count: usize) {
        for _ in 0..count {
            match (self.shared.first(), self.next()) {
                (Some(shared), Some(argument)) if argument.len() >= LARGE => {
                    command.push_shared(shared.bytes.clone());
                }
                (_, Some(argument)) => command.push(argument),
                (_, None) => break,
            }
        }
    }
}

impl<'a> Iterator for Arguments<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (len, rest) = match self.encoded {
            [_, digit, b'\r', _, rest @ ..] => (usize::from(digit & 0xf), rest),
            encoded => {
                let (len, digits) = number::leading_digits(encoded.get(1..)?);
                (len as usize, encoded.get(digits + "$\r\n".len()..)?)
            }
        };
        let (argument, rest) = if len < LARGE {
            rest.split_at_checked(len)?
        } else {
            (&self.shared.split_off_first()?.bytes[..], rest)
        };
        self.encoded = rest.get(2..)?;
        self.left -= 1;
        Some(argument)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Arguments<'_> {}

impl FusedIterator for Arguments<'_> {}

impl fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arguments").field("len", &self.left).finish_non_exhaustive()
    }
}
