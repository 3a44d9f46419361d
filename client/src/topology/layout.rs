//! An immutable picture of which node serves what.

use std::sync::Arc;

use super::slot::SLOTS;
use crate::node::Node;

pub(crate) struct Layout {
    /// Never empty.
    pub(crate) shards: Vec<Shard>,
    /// In a cluster, the index into `shards` for each slot.
    pub(crate) slots: Option<Box<[u16; SLOTS]>>,
}

pub(crate) struct Shard {
    pub(crate) primary: Arc<Node>,
}

impl Layout {
    pub(super) fn single(primary: Arc<Node>) -> Self {
        Self { shards: vec![Shard { primary }], slots: None }
    }

    #[inline]
    pub(crate) fn is_cluster(&self) -> bool {
        self.slots.is_some()
    }

    /// The shard that serves `slot`. Work without a slot may go to any.
    #[inline]
    pub(crate) fn shard(&self, slot: Option<u16>) -> &Shard {
        let index = self.slots.as_ref().zip(slot).map(|(slots, slot)| slots[slot as usize % SLOTS]);
        &self.shards[index.unwrap_or(0) as usize]
    }
}
