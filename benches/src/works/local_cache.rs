//! A hit in `LocalCache`, beside moka.

use std::sync::Arc;
use std::time::Duration;

use respire_cache::local::LocalCache;

use crate::meter::Sample;
use crate::row::Trial;

const CAPACITY: usize = 10_000;

fn pairs(trial: Trial<'_>) -> impl Iterator<Item = (Vec<u8>, Arc<str>)> {
    trial.data.entries.iter().map(|entry| (entry.key.clone().into(), entry.value[..].into()))
}

fn ours(trial: Trial<'_>, ttl: Option<Duration>) -> LocalCache<Vec<u8>, Arc<str>> {
    let cache =
        LocalCache::builder().max_entries(CAPACITY).ttl(ttl.unwrap_or(Duration::MAX)).build();
    pairs(trial).for_each(|(key, value)| assert!(cache.insert(key, value)));
    cache
}

/// A turn reads as many keys as there are, at random. `hit` gives the value's length.
/// The time is what each thread takes.
async fn hits(
    trial @ Trial { data, .. }: Trial<'_>,
    hit: impl Fn(&[u8]) -> Option<usize> + Send + Sync + 'static,
) -> Option<Sample> {
    let (hit, keys) = (Arc::new(hit), data.entries.len());
    let sample = repeat!(trial, hit.clone(), |hit, n| {
        let mut random = fastrand::Rng::with_seed(n as u64);
        for _ in 0..keys {
            let entry = &data.entries[random.usize(..keys)];
            assert_eq!(hit(entry.key.as_bytes()), Some(entry.value.len()));
        }
    });
    Some(sample.each_of(keys / trial.tasks))
}

pub(crate) async fn get(trial: Trial<'_>, ttl: Option<Duration>) -> Option<Sample> {
    let cache = ours(trial, ttl);
    hits(trial, move |key| cache.get(key).map(|value| value.len())).await
}

pub(crate) async fn get_with(trial: Trial<'_>, ttl: Option<Duration>) -> Option<Sample> {
    let cache = ours(trial, ttl);
    hits(trial, move |key| cache.get_with(key, |value| value.len())).await
}

pub(crate) async fn moka(trial: Trial<'_>, ttl: Option<Duration>) -> Option<Sample> {
    let builder = moka::sync::Cache::builder().max_capacity(CAPACITY as u64);
    let cache = match ttl {
        Some(ttl) => builder.time_to_live(ttl).build(),
        None => builder.build(),
    };
    pairs(trial).for_each(|(key, value)| cache.insert(key, value));
    cache.run_pending_tasks();
    hits(trial, move |key| cache.get(key).map(|value| value.len())).await
}
