//! A first-in, first-out queue that any member can leave early, in logarithmic time.

use std::collections::VecDeque;

/// Names a place in the queue.
pub(crate) type Ticket = u64;

pub(crate) struct Queue<T> {
    /// In ticket order. Leaving makes a gap, but never at the front, and gaps never outnumber members.
    places: VecDeque<(Ticket, Option<T>)>,
    len: usize,
    issued: Ticket,
}

impl<T> Queue<T> {
    pub(crate) fn new() -> Self {
        Self { places: VecDeque::new(), len: 0, issued: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// How many have ever joined.
    pub(crate) fn issued(&self) -> u64 {
        self.issued
    }

    pub(crate) fn push(&mut self, member: T) -> Ticket {
        self.issued += 1;
        self.len += 1;
        self.places.push_back((self.issued, Some(member)));
        self.issued
    }

    pub(crate) fn first(&self) -> Option<&T> {
        self.places.front()?.1.as_ref()
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<T> {
        if self.len == 0 { None } else { self.take(0) }
    }

    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        self.take(self.places.binary_search_by_key(&ticket, |place| place.0).ok()?)
    }

    fn take(&mut self, index: usize) -> Option<T> {
        let member = self.places.get_mut(index)?.1.take()?;
        self.len -= 1;
        while self.places.front().is_some_and(|place| place.1.is_none()) {
            self.places.pop_front();
        }
        if self.places.len() > 2 * self.len {
            self.places.retain(|place| place.1.is_some());
        }
        Some(member)
    }
}
