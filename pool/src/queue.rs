//! A first-in, first-out queue that any member can leave early, in logarithmic time.

use std::collections::VecDeque;

/// Names a place in the queue.
pub(crate) type Ticket = u64;

pub(crate) struct Queue<T> {
    /// In ticket order. Leaving makes a gap, but never at the front, and gaps never outnumber members.
    places: VecDeque<(Ticket, Option<T>)>,
    issued: Ticket,
    gaps: usize,
}

impl<T> Queue<T> {
    pub(crate) fn new() -> Self {
        Self { places: VecDeque::new(), issued: 0, gaps: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.places.len() - self.gaps
    }

    /// How many have ever joined.
    pub(crate) fn issued(&self) -> u64 {
        self.issued
    }

    #[inline]
    pub(crate) fn push(&mut self, member: T) -> Ticket {
        self.issued += 1;
        self.places.push_back((self.issued, Some(member)));
        self.issued
    }

    pub(crate) fn first(&self) -> Option<&T> {
        self.places.front()?.1.as_ref()
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let (_, member) = self.places.pop_front()?;
        if self.gaps > 0 {
            self.close_gaps();
        }
        member
    }

    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        let index = self.places.binary_search_by_key(&ticket, |place| place.0).ok()?;
        let member = self.places[index].1.take()?;
        self.gaps += 1;
        self.close_gaps();
        Some(member)
    }

    fn close_gaps(&mut self) {
        while self.places.front().is_some_and(|place| place.1.is_none()) {
            self.places.pop_front();
            self.gaps -= 1;
        }
        if self.gaps > self.len() {
            self.places.retain(|place| place.1.is_some());
            self.gaps = 0;
        }
    }
}
