//! A list whose elements are allocated before the list itself.
//!
//! When glibc is asked for a kilobyte or more, it first merges all the small blocks that were
//! freed, and must then cut them up again for the elements. Asking last lets the elements reuse
//! those blocks as they are, which takes a quarter off the cost of a list of strings in a loop.

use std::mem;

/// The most that glibc counts as a small request.
const SMALL_REQUEST: usize = 1000;
/// As many as can be listed within a small request. A longer list is not staged.
const MOST_CHUNKS: usize = SMALL_REQUEST / size_of::<Vec<()>>();

pub(super) struct Staged<T> {
    full: Vec<Vec<T>>,
    last: Vec<T>,
}

impl<T> Staged<T> {
    const CHUNK: usize = SMALL_REQUEST / if size_of::<T>() == 0 { 1 } else { size_of::<T>() };

    #[inline]
    pub(super) fn with_capacity(len: usize) -> Self {
        let pays =
            mem::needs_drop::<T>() && (Self::CHUNK + 1..=Self::CHUNK * MOST_CHUNKS).contains(&len);
        match pays {
            true => Self {
                full: Vec::with_capacity(MOST_CHUNKS),
                last: Vec::with_capacity(Self::CHUNK),
            },
            false => Self { full: Vec::new(), last: Vec::with_capacity(len) },
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, item: T) {
        if self.last.len() == self.last.capacity() && self.full.len() < self.full.capacity() {
            self.full.push(mem::replace(&mut self.last, Vec::with_capacity(Self::CHUNK)));
        }
        self.last.push(item);
    }

    #[inline]
    pub(super) fn finish(mut self) -> Vec<T> {
        if self.full.is_empty() {
            return self.last;
        }
        // The piece that is cut off keeps the list from joining free space when it is dropped,
        // which would have everything merged too.
        let len = self.full.len() * Self::CHUNK + self.last.len();
        let mut all = Vec::with_capacity(len + 2);
        all.shrink_to(len);
        self.full.iter_mut().chain([&mut self.last]).for_each(|chunk| all.append(chunk));
        all
    }
}
