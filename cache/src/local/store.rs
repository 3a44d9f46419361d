//! A table that keeps within a weight limit by its eviction policy. It knows nothing of time or threads.

use std::borrow::Borrow;
use std::hash::Hash;

use foldhash::fast::RandomState;
use hashlink::LinkedHashMap;

use super::budget::Budget;
use super::frequency::FrequencyStore;
use super::item::{Entries, Item};

/// Which entry a full [`LocalCache`](super::LocalCache) evicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// One that is seldom read. A scan or a loop over more keys than fit does not push the popular ones out.
    #[default]
    Frequency,
    /// The one that was read or written longest ago. Reads of one shard take turns.
    Lru,
    /// The one that was written longest ago.
    Fifo,
}

pub(super) enum Store<K, V> {
    Frequency(FrequencyStore<K, V>),
    /// Evicts from the front. It is FIFO, or LRU if reads go through [`Store::promote`].
    Ordered {
        table: LinkedHashMap<K, Item<V>, RandomState>,
        weight: u64,
        budget: Budget,
    },
}

impl<K: Hash + Eq, V> Store<K, V> {
    pub(super) fn new(policy: Policy, budget: Budget) -> Self {
        match policy {
            Policy::Frequency => Self::Frequency(FrequencyStore::new(budget)),
            Policy::Lru | Policy::Fifo => {
                Self::Ordered { table: LinkedHashMap::default(), weight: 0, budget }
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Frequency(store) => store.table.len(),
            Self::Ordered { table, .. } => table.len(),
        }
    }

    /// Looks up a key, which counts towards its frequency.
    #[inline]
    pub(super) fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&Item<V>>
    where
        K: Borrow<Q>,
    {
        match self {
            Self::Frequency(store) => store.table.get(key),
            Self::Ordered { table, .. } => table.get(key),
        }
    }

    /// Looks up a key, and makes it the last to be evicted from an ordered store.
    #[inline]
    pub(super) fn promote<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<&Item<V>>
    where
        K: Borrow<Q>,
    {
        match self {
            Self::Frequency(store) => store.table.get(key),
            Self::Ordered { table, .. } => table.to_back(key).map(|item| &*item),
        }
    }

    pub(super) fn peek<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&Item<V>>
    where
        K: Borrow<Q>,
    {
        match self {
            Self::Frequency(store) => store.table.peek(key),
            Self::Ordered { table, .. } => table.get(key),
        }
    }

    /// Returns the entries that gave way, among them the key's earlier item, marked as replaced.
    pub(super) fn insert(&mut self, key: K, item: Item<V>) -> Entries<K, V> {
        match self {
            Self::Frequency(store) => {
                if let Some(mut earlier) = store.table.peek_mut(&key) {
                    earlier.replaced = true;
                }
                store.table.insert(key, item);
                store.take_evicted()
            }
            Self::Ordered { table, weight, budget } => {
                let mut gone = Vec::new();
                *weight += budget.weight(&item);
                let mut next = table
                    .remove_entry(&key)
                    .map(|(key, earlier)| (key, Item { replaced: true, ..earlier }));
                while let Some(entry) = next
                    .take()
                    .or_else(|| (*weight > budget.capacity).then(|| table.pop_front())?)
                {
                    *weight -= budget.weight(&entry.1);
                    gone.push(entry);
                }
                table.insert(key, item);
                gone
            }
        }
    }

    pub(super) fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<(K, Item<V>)>
    where
        K: Borrow<Q>,
    {
        match self {
            Self::Frequency(store) => store.table.remove(key),
            Self::Ordered { table, weight, budget } => {
                table.remove_entry(key).inspect(|(_, item)| *weight -= budget.weight(item))
            }
        }
    }

    pub(super) fn iter(&self) -> Box<dyn Iterator<Item = (&K, &Item<V>)> + '_> {
        match self {
            Self::Frequency(store) => Box::new(store.table.iter()),
            Self::Ordered { table, .. } => Box::new(table.iter()),
        }
    }

    /// Splits the entries into those to evict and those to insert, in this order, into a store with another budget.
    pub(super) fn dissolve(self, next: Budget) -> [Entries<K, V>; 2] {
        match self {
            Self::Frequency(mut store) => {
                // A new store would not know which are popular, so this one chooses what goes.
                let weight: u128 =
                    store.table.iter().map(|(_, item)| u128::from(next.weight(item))).sum();
                if weight > next.capacity.into() {
                    let scaled =
                        u128::from(store.table.weight()) * u128::from(next.capacity) / weight;
                    store.table.set_capacity(scaled as u64);
                }
                [store.take_evicted(), store.table.drain().collect()]
            }
            Self::Ordered { table, .. } => [Vec::new(), table.into_iter().collect()],
        }
    }
}
