//! One part of a cache: a store and its accounts. What leaves is pushed to `gone`, for the caller to report.

use std::borrow::Borrow;
use std::hash::Hash;
use std::mem;

use super::budget::Budget;
use super::item::{Departure, Entries, Item, NEVER, Reason, Time};
use super::store::{Policy, Store};

type Gone<K, V> = Vec<Departure<K, V>>;

pub(super) struct Shard<K, V> {
    pub(super) store: Store<K, V>,
    policy: Policy,
    budget: Budget,
    /// The most entries that this store has held. Its tables never shrink.
    peak_len: usize,
    /// No entry expires before this.
    pub(super) next_expiry: Time,
    pub(super) bytes: u64,
    pub(super) evictions: u64,
    pub(super) expirations: u64,
}

impl<K: Hash + Eq + Clone, V> Shard<K, V> {
    pub(super) fn new(policy: Policy, budget: Budget) -> Self {
        let store = Store::new(policy, budget);
        Self {
            store,
            policy,
            budget,
            peak_len: 0,
            next_expiry: NEVER,
            bytes: 0,
            evictions: 0,
            expirations: 0,
        }
    }

    /// Whether the item was admitted. Either way the key's earlier value is gone.
    pub(super) fn insert(
        &mut self,
        key: K,
        item: Item<V>,
        expired: bool,
        gone: &mut Gone<K, V>,
    ) -> bool {
        self.bytes += item.bytes;
        let admitted = self.admit(key, item, expired, gone);
        self.compact(gone);
        admitted
    }

    fn admit(&mut self, key: K, item: Item<V>, expired: bool, gone: &mut Gone<K, V>) -> bool {
        if expired || self.budget.weight(&item) > self.budget.heaviest() {
            if let Some(earlier) = self.store.remove(&key) {
                self.depart(earlier, Reason::Replaced, gone);
            }
            self.depart(
                (key, item),
                if expired { Reason::Expired } else { Reason::TooLarge },
                gone,
            );
            return false;
        }
        self.next_expiry = self.next_expiry.min(item.expires_at);
        for entry in self.store.insert(key, item) {
            let reason = if entry.1.replaced { Reason::Replaced } else { Reason::Capacity };
            self.depart(entry, reason, gone);
        }
        self.peak_len = self.peak_len.max(self.store.len());
        true
    }

    /// Removes the key's entry if `verdict` gives a reason, and returns that reason.
    pub(super) fn remove_if<Q: Hash + Eq + ?Sized>(
        &mut self,
        key: &Q,
        verdict: impl FnOnce(&Item<V>) -> Option<Reason>,
        gone: &mut Gone<K, V>,
    ) -> Option<Reason>
    where
        K: Borrow<Q>,
    {
        let reason = verdict(self.store.peek(key)?)?;
        let entry = self.store.remove(key)?;
        self.depart(entry, reason, gone);
        self.compact(gone);
        Some(reason)
    }

    /// Removes what has expired by `now`, and what `keep` turns down.
    pub(super) fn retain(
        &mut self,
        now: Time,
        mut keep: impl FnMut(&K, &V) -> bool,
        gone: &mut Gone<K, V>,
    ) {
        let mut next_expiry = NEVER;
        let mut doomed = Vec::new();
        for (key, item) in self.store.iter() {
            if item.expires_at <= now {
                doomed.push((key.clone(), Reason::Expired));
            } else if keep(key, &item.value) {
                next_expiry = next_expiry.min(item.expires_at);
            } else {
                doomed.push((key.clone(), Reason::Removed));
            }
        }
        self.next_expiry = next_expiry;
        for (key, reason) in doomed {
            if let Some(entry) = self.store.remove(&key) {
                self.depart(entry, reason, gone);
            }
        }
        self.compact(gone);
    }

    pub(super) fn clear(&mut self, gone: &mut Gone<K, V>) {
        for entry in self.restart(self.budget).into_iter().flatten() {
            self.depart(entry, Reason::Removed, gone);
        }
    }

    pub(super) fn resize(&mut self, budget: Budget, gone: &mut Gone<K, V>) {
        if budget != self.budget {
            self.rebuild(budget, gone);
        }
    }

    /// Keeps a table that was sized for many small entries from adding to the bytes of a few large ones.
    fn compact(&mut self, gone: &mut Gone<K, V>) {
        // The one slot of grace spares a tiny cache a rebuild on every removal.
        if self.peak_len - self.store.len() > self.budget.spare_slots.max(1) {
            self.rebuild(self.budget, gone);
        }
    }

    #[cold]
    fn rebuild(&mut self, budget: Budget, gone: &mut Gone<K, V>) {
        let [evicted, kept] = self.restart(budget);
        for entry in evicted {
            self.depart(entry, Reason::Capacity, gone);
        }
        for (key, item) in kept {
            self.admit(key, item, false, gone);
        }
    }

    fn restart(&mut self, budget: Budget) -> [Entries<K, V>; 2] {
        (self.budget, self.peak_len, self.next_expiry) = (budget, 0, NEVER);
        mem::replace(&mut self.store, Store::new(self.policy, budget)).dissolve(budget)
    }

    fn depart(&mut self, (key, item): (K, Item<V>), reason: Reason, gone: &mut Gone<K, V>) {
        self.bytes -= item.bytes;
        match reason {
            Reason::Expired => self.expirations += 1,
            Reason::Capacity | Reason::TooLarge => self.evictions += 1,
            Reason::Replaced | Reason::Removed => {}
        }
        gone.push(Departure { key, value: item.value, reason });
    }
}
