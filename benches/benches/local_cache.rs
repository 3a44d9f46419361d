//! A hit in `LocalCache` beside moka, from one and from two threads. A time is what each thread takes for one hit.

use std::hint::black_box;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use respire_cache::local::{LocalCache, Policy};

const CAPACITY: usize = 10_000;
const KEYS: usize = 4096;
const TTL: Duration = Duration::from_secs(3600);

fn measure(
    criterion: &mut Criterion,
    name: &str,
    keys: &[Vec<u8>],
    hit: impl Fn(&[u8]) -> Option<usize> + Sync,
) {
    for threads in [1, 2] {
        criterion.bench_function(&format!("local hit/{threads} threads/{name}"), |bencher| {
            bencher.iter_custom(|hits| {
                let start = Instant::now();
                thread::scope(|scope| {
                    for seed in 0..threads {
                        let hit = &hit;
                        scope.spawn(move || {
                            let mut random = fastrand::Rng::with_seed(seed);
                            for _ in 0..hits {
                                black_box(
                                    hit(&keys[random.usize(..KEYS)]).expect("every key is cached"),
                                );
                            }
                        });
                    }
                });
                start.elapsed()
            });
        });
    }
}

fn hits(criterion: &mut Criterion) {
    let keys: Vec<_> = (0..KEYS).map(|n| format!("user:profile:{n}").into_bytes()).collect();
    let entries = || {
        keys.iter()
            .enumerate()
            .map(|(n, key)| (key.clone(), Arc::<[u8]>::from(vec![n as u8; 32 + n % 64])))
    };
    let ours = |policy, ttl| {
        let cache = LocalCache::builder().max_entries(CAPACITY).policy(policy).ttl(ttl).build();
        entries().for_each(|(key, value)| assert!(cache.insert(key, value)));
        cache
    };
    let moka = || moka::sync::Cache::builder().max_capacity(CAPACITY as u64);

    for (label, ttl, peer) in
        [("no ttl", Duration::MAX, moka()), ("ttl", TTL, moka().time_to_live(TTL))]
    {
        let cache = ours(Policy::Frequency, ttl);
        measure(criterion, &format!("{label}/get_with"), &keys, |key| {
            cache.get_with(key, |value| value.len())
        });
        measure(criterion, &format!("{label}/get"), &keys, |key| {
            cache.get(key).map(|value| value.len())
        });

        let peer = peer.build();
        entries().for_each(|(key, value)| peer.insert(key, value));
        peer.run_pending_tasks();
        measure(criterion, &format!("{label}/moka"), &keys, |key| {
            peer.get(key).map(|value| value.len())
        });
    }
    let cache = ours(Policy::Lru, TTL);
    measure(criterion, "ttl/get_with, lru", &keys, |key| cache.get_with(key, |value| value.len()));
}

criterion_group!(benches, hits);
criterion_main!(benches);
