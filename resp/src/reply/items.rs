use std::fmt;

use super::{Cursor, DecodeError, FromReply, Reply};
use crate::lexer::{Head, Kind};

/// Up front, a collection may reserve this many bytes for each byte of the frame that is left.
const RESERVE_RATIO: usize = 16;

/// The elements of an aggregate. Whatever is left unread of one is skipped before the next.
pub struct Items<'r, 'a> {
    cursor: &'r mut Cursor<'a>,
    total: usize,
    left: usize,
    /// What the cursor owes once the aggregate is over.
    outside: usize,
}

impl<'r, 'a> Items<'r, 'a> {
    #[inline]
    pub(super) fn new(cursor: &'r mut Cursor<'a>, len: usize) -> Self {
        Self { outside: cursor.owed - len, cursor, total: len, left: len }
    }
}

impl<'a> Items<'_, 'a> {
    /// The number of elements that have not been taken yet.
    #[inline]
    pub fn len(&self) -> usize {
        self.left
    }

    /// Whether every element has been taken.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.left == 0
    }

    /// Takes the next element, if there is one.
    #[inline(always)]
    pub fn next_reply(&mut self) -> Result<Option<Reply<'_, 'a>>, DecodeError> {
        if self.is_empty() { Ok(None) } else { self.require().map(Some) }
    }

    /// Takes the next element as a `T`. It is an error if none is left.
    #[inline(always)]
    pub fn take<T: FromReply>(&mut self) -> Result<T, DecodeError> {
        let index = self.total - self.left;
        T::from_reply(self.require()?).map_err(|error| error.at_index(index))
    }

    /// Takes the next element's encoded bytes, which are a frame of their own.
    #[inline]
    pub fn next_raw(&mut self) -> Result<Option<&'a [u8]>, DecodeError> {
        if self.is_empty() {
            return Ok(None);
        }
        self.align()?;
        let start = self.cursor.rest;
        self.require()?;
        self.align()?;
        Ok(Some(&start[..start.len() - self.cursor.rest.len()]))
    }

    /// How many of `count` values of `T` to reserve room for.
    #[inline]
    pub(super) fn capacity<T>(&self, count: usize) -> usize {
        count.min(self.cursor.rest.len().saturating_mul(RESERVE_RATIO) / size_of::<T>().max(1))
    }

    #[inline(always)]
    fn align(&mut self) -> Result<(), DecodeError> {
        Ok(self.cursor.skip_to(self.outside + self.left)?)
    }

    #[inline(always)]
    fn require(&mut self) -> Result<Reply<'_, 'a>, DecodeError> {
        if self.is_empty() {
            return Err(DecodeError::wrong_length(
                format_args!("more than {}", self.total),
                self.total,
            ));
        }
        self.align()?;
        self.left -= 1;
        Ok(self.cursor.reply()?)
    }

    /// Takes the next two elements, which must be there, as if they were an aggregate.
    #[inline(always)]
    fn two(&mut self) -> Result<Items<'_, 'a>, DecodeError> {
        self.align()?;
        self.left -= 2;
        Ok(Items::new(self.cursor, 2))
    }
}

#[cold]
fn locate(error: DecodeError, key: Head<'_>, index: usize) -> DecodeError {
    if key.kind.is_text() { error.in_field(key.body) } else { error.at_index(index) }
}

impl fmt::Debug for Items<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Items").field("len", &self.left).finish_non_exhaustive()
    }
}

/// Keys and values in any of Redis's three forms: a map, a flat list, or a list of pairs.
pub(super) struct PairItems<'r, 'a> {
    items: Items<'r, 'a>,
    nested: bool,
}

impl<'r, 'a> Reply<'r, 'a> {
    #[inline]
    pub(super) fn pairs(self) -> Result<PairItems<'r, 'a>, DecodeError> {
        if !self.is_aggregate() {
            return Err(self.mismatch("a map or a list of pairs"));
        }
        let nested = self.head.kind != Kind::Map
            && matches!(self.cursor.rest.first(), Some(b'*' | b'~' | b'%'));
        let mut items = self.items()?;
        if !nested && items.len() % 2 == 1 {
            return Err(odd(&mut items));
        }
        Ok(PairItems { items, nested })
    }
}

/// An error that stands first in a list of pairs makes it look flat, and is the real cause.
#[cold]
fn odd(items: &mut Items<'_, '_>) -> DecodeError {
    items.take::<()>().err().unwrap_or_else(|| DecodeError::wrong_length("pairs of", items.total))
}

impl<'a> PairItems<'_, 'a> {
    #[inline]
    pub(super) fn capacity<T>(&self) -> usize {
        self.items.capacity::<T>(if self.nested { self.items.len() } else { self.items.len() / 2 })
    }

    #[inline]
    pub(super) fn each<K>(
        mut self,
        mut key: impl FnMut(Reply<'_, 'a>) -> Result<K, DecodeError>,
        mut value: impl FnMut(K, Reply<'_, 'a>) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        while !self.items.is_empty() {
            let index = self.items.total - self.items.left;
            let mut pair = match self.nested {
                true => self.items.require()?.exactly(2).map_err(|error| error.at_index(index))?,
                false => self.items.two()?,
            };
            let first = pair.require()?;
            let name = first.head;
            let key = key(first).map_err(|error| error.at_index(index))?;
            value(key, pair.require()?).map_err(|error| locate(error, name, index))?;
        }
        Ok(())
    }
}

impl<'r, 'a> Reply<'r, 'a> {
    /// The elements of an aggregate that must have `len` of them.
    #[inline]
    pub(super) fn exactly(self, len: usize) -> Result<Items<'r, 'a>, DecodeError> {
        let items = self.items()?;
        if items.len() == len {
            Ok(items)
        } else {
            Err(DecodeError::wrong_length(len, items.len()))
        }
    }
}
