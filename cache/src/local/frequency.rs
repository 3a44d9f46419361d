//! The store of [`Policy::Frequency`](super::Policy::Frequency): quick_cache, set up to hand back what it evicts.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::fast::RandomState;
use parking_lot::Mutex;
use quick_cache::{Lifecycle, OptionsBuilder, Weighter, unsync};

use super::budget::Budget;
use super::item::{Entries, Item};

pub(super) struct FrequencyStore<K, V> {
    pub(super) table: unsync::Cache<K, Item<V>, Budget, RandomState, Outbox<K, V>>,
    outbox: Outbox<K, V>,
}

impl<K: Hash + Eq, V> FrequencyStore<K, V> {
    pub(super) fn new(budget: Budget) -> Self {
        // The store refuses what outweighs its hot part, so make that part hold `heaviest` despite rounding.
        let hot = ((budget.heaviest() + 1) as f64 / budget.capacity as f64).min(1.0);
        let options = OptionsBuilder::new()
            .weight_capacity(budget.capacity)
            .hot_allocation(hot)
            .estimated_items_capacity(budget.ghosts)
            .ghost_allocation(1.0)
            .build()
            .expect("both capacities are set");
        let outbox = Outbox(Arc::default());
        let table = unsync::Cache::with_options(
            options,
            budget,
            RandomState::default(),
            Outbox(outbox.0.clone()),
        );
        Self { table, outbox }
    }

    /// What has been evicted or overwritten since the last call.
    pub(super) fn take_evicted(&mut self) -> Entries<K, V> {
        std::mem::take(&mut self.outbox.0.lock())
    }
}

impl<K, V> Weighter<K, Item<V>> for Budget {
    fn weight(&self, _: &K, item: &Item<V>) -> u64 {
        self.weight(item)
    }
}

/// Shared with the table, because shrinking it offers no other way to get at what it evicts.
pub(super) struct Outbox<K, V>(Arc<Mutex<Entries<K, V>>>);

impl<K, V> Lifecycle<K, Item<V>> for Outbox<K, V> {
    type RequestState = ();

    fn on_evict(&self, (): &mut (), key: K, item: Item<V>) {
        self.0.lock().push((key, item));
    }
}
