//! Messages that several subscriptions hold as one, so that a delivery does not copy each for each.

use std::sync::Arc;

use crate::Message;

/// One reader's place in messages that came together. It is never empty.
#[derive(Clone)]
pub(crate) struct Batch {
    messages: Arc<[Message]>,
    next: usize,
    /// What all of them count for in a buffer.
    pub(crate) size: usize,
}

impl Batch {
    /// `None` if they are so few that copies are cheaper.
    pub(crate) fn of<'a>(messages: impl Iterator<Item = &'a Message> + Clone) -> Option<Self> {
        messages.clone().nth(1)?;
        let messages: Arc<[_]> = messages.cloned().collect();
        Some(Self { size: messages.iter().map(Message::size).sum(), messages, next: 0 })
    }

    /// The next message, and whether it was the last.
    #[inline]
    pub(crate) fn advance(&mut self) -> (Message, bool) {
        self.next += 1;
        (self.messages[self.next - 1].clone(), self.next == self.messages.len())
    }
}
