//! The first look at a batch. What Redis has fresh needs no flight and no script.

use std::sync::Arc;
use std::time::{Duration, Instant};

use respire::{Arg, Key, OneArg};

use super::budget::{Budget, CHUNK};
use super::core::Core;
use super::flight::Value;

/// An id of a batch that the local level lacks.
pub(super) struct Wanted<K> {
    /// Where its value goes.
    pub(super) position: usize,
    pub(super) id: K,
    pub(super) key: Key,
}

impl<T: Send + Sync + 'static> Core<T> {
    /// Fills in the `values` that plain commands find, and gives the ids that are still wanted.
    pub(super) async fn glance<K: Arg>(
        &self,
        wanted: Vec<Wanted<K>>,
        values: &mut [Value<T>],
        budget: &mut Budget,
    ) -> Vec<Wanted<K>> {
        self.let_listener_start(budget).await;
        let keeps = self.memory.has_local_level();
        let (mut wanted, mut missing) = (wanted.into_iter(), Vec::new());
        while wanted.len() > 0 {
            let (era, sent, timeout) = (self.memory.era(), Instant::now(), budget.left());
            if timeout.is_zero() || self.switch.is_off(sent) {
                break;
            }
            let keys: Vec<_> = wanted.as_slice().iter().take(CHUNK).map(|one| &one.key).collect();
            let count = keys.len();
            let mut entries = self.remote.peek_many(&keys, keeps, timeout).await.into_iter();
            // A large batch is limited in how long it waits, not in how much it does.
            if wanted.len() == count || sent.elapsed() >= timeout {
                budget.charge(sent);
            }
            let mut hits = 0;
            for one in wanted.by_ref().take(count) {
                let decoded = entries.next().flatten().and_then(|entry| {
                    let value =
                        entry.payload.map(|payload| self.codec.decode(&payload).map(Arc::new));
                    Some((value.transpose().ok()?, entry.fresh_for.unsigned_abs()))
                });
                let Some((value, fresh_for)) = decoded else {
                    missing.push(one);
                    continue;
                };
                if keeps && let Ok(name) = OneArg::new("id", &one.id).bytes() {
                    let until = self.keep_until(sent, Duration::from_millis(fresh_for));
                    self.memory.keep(name, value.clone(), until, era);
                }
                values[one.position] = value;
                hits += 1;
            }
            self.count(|stats| stats.redis_hits += hits);
        }
        missing.extend(wanted);
        missing
    }
}
