//! Counts on their way to the database.

/// Counts to be added to the database in one transaction, together with the batch's id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CounterBatch<K = String> {
    pub(super) id: String,
    pub(super) counts: Vec<(K, i64)>,
}

impl<K> CounterBatch<K> {
    /// At most 49 ASCII characters. A repeat of this batch has the same id, and no other batch does.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Each item, with the amount to add to it. The order is the same in every repeat.
    pub fn counts(&self) -> &[(K, i64)] {
        &self.counts
    }
}
