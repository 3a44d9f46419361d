//! `LocalCache` through its public API.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use respire_cache::local::{Builder, LocalCache, Policy, Reason};

const POLICIES: [Policy; 3] = [Policy::Frequency, Policy::Lru, Policy::Fifo];
const HOUR: Duration = Duration::from_secs(3600);
const PATIENCE: Duration = Duration::from_secs(20);

type Cache = LocalCache<u32, usize>;
type Departures = mpsc::Receiver<(u32, usize, Reason)>;

fn observed(builder: Builder<u32, usize>) -> (Cache, Departures) {
    let (sender, departures) = mpsc::channel();
    (
        builder
            .on_evict(move |_, key, value, reason| {
                sender.send((*key, *value, reason)).unwrap_or(())
            })
            .build(),
        departures,
    )
}

fn keys(cache: &Cache) -> Vec<u32> {
    let mut keys: Vec<_> = cache.snapshot().into_iter().map(|entry| entry.key).collect();
    keys.sort_unstable();
    keys
}

fn read_through(cache: &Cache, keys: impl IntoIterator<Item = u32>) {
    for key in keys {
        if cache.get(&key).is_none() {
            cache.insert(key, 0);
        }
    }
}

#[test]
fn borrowed_keys_find_their_entries_in_every_shard() {
    let cache = LocalCache::<Box<[u8]>, u8>::builder().shards(7).build();
    assert_eq!(cache.stats().hit_rate(), 0.0);
    for n in 0..75 {
        cache.insert([n; 3].into(), n);
    }
    for n in 0..100 {
        assert_eq!(cache.get_with(&[n; 3][..], |value| *value), (n < 75).then_some(n));
    }
    let stats = cache.stats();
    assert_eq!((stats.hits, stats.misses, stats.entries, stats.hit_rate()), (75, 25, 75, 0.75));
}

#[test]
fn lru_spares_what_was_read_and_fifo_does_not() {
    for (policy, expected) in [(Policy::Lru, [1, 3, 4]), (Policy::Fifo, [2, 3, 4])] {
        let cache = Cache::builder().max_entries(3).policy(policy).build();
        read_through(&cache, [1, 2, 3, 1]);
        assert_eq!(cache.peek_with(&2, |value| *value), Some(0));
        cache.insert(4, 0);
        assert_eq!(keys(&cache), expected);
    }
}

#[test]
fn popular_entries_survive_a_scan_and_a_shrink() {
    let cache = Cache::new(500);
    read_through(
        &cache,
        (1000..1500).chain((0..3).flat_map(|_| (0..50).flat_map(|key| [key, key]))),
    );
    read_through(&cache, 2000..20_000);
    cache.set_max_entries(100);
    let kept = keys(&cache);
    assert_eq!((&kept[..50], kept.len()), (&Vec::from_iter(0..50)[..], 100));
}

#[test]
fn the_entry_limit_is_reached_exactly_whatever_the_byte_limit() {
    for policy in POLICIES {
        for entries in [0, 1, 2, 3, 31, 33, 500] {
            for bytes in [1_000_003, usize::MAX] {
                let cache = Cache::builder()
                    .policy(policy)
                    .max_entries(entries)
                    .max_bytes(bytes, |_, _| 9)
                    .build();
                read_through(&cache, 0..1000);
                assert_eq!(cache.stats().entries, entries, "{policy:?}, {bytes}");
            }
        }
    }
}

#[test]
fn a_value_that_cannot_fit_is_refused_and_takes_only_its_predecessor_along() {
    for policy in POLICIES {
        let (cache, departures) =
            observed(Cache::builder().policy(policy).max_bytes(100_000, |_, size| *size));
        read_through(&cache, [1, 2]);
        assert!(!cache.insert(1, 86_000) && !cache.insert(3, usize::MAX));
        let expected = [
            (1, 0, Reason::Replaced),
            (1, 86_000, Reason::TooLarge),
            (3, usize::MAX, Reason::TooLarge),
        ];
        assert_eq!(Vec::from_iter(departures.try_iter()), expected);
        assert!(cache.insert(4, 84_000));
        assert_eq!(keys(&cache), [2, 4]);
    }
}

#[test]
fn jitter_spreads_ttls_and_never_lengthens_one() {
    let cache = Cache::builder().ttl(HOUR).jitter_percent(20).build();
    read_through(&cache, 0..500);
    let ttls: Vec<_> = cache.snapshot().into_iter().map(|entry| entry.ttl.unwrap()).collect();
    assert!(ttls.iter().all(|ttl| (HOUR * 4 / 5 - PATIENCE..=HOUR).contains(ttl)));
    assert!(ttls.iter().map(|ttl| ttl.as_secs() / 60).collect::<HashSet<_>>().len() >= 10);

    cache.clear();
    cache.insert_until(0, 0, Instant::now() + 100 * HOUR);
    assert!((100 * HOUR - PATIENCE..=100 * HOUR).contains(&cache.snapshot()[0].ttl.unwrap()));
}

#[test]
fn an_expired_entry_is_never_seen_and_is_dropped_on_access() {
    for policy in POLICIES {
        let (cache, departures) =
            observed(Cache::builder().policy(policy).sweep_interval(Duration::MAX));
        for key in 0..2 {
            cache.insert_with_ttl(key, 0, Duration::from_millis(10));
        }
        thread::sleep(Duration::from_millis(11));
        assert_eq!(
            (cache.peek_with(&0, |_| ()), cache.snapshot().len(), cache.stats().entries),
            (None, 0, 2)
        );
        assert_eq!((cache.get(&0), cache.remove(&1)), (None, None));
        assert_eq!(
            Vec::from_iter(departures.try_iter()),
            [(0, 0, Reason::Expired), (1, 0, Reason::Expired)]
        );
        let stats = cache.stats();
        assert_eq!((stats.entries, stats.bytes, stats.misses, stats.expirations), (0, 0, 1, 2));
    }
}

#[test]
fn the_sweeper_drops_unread_entries_outlives_a_panic_and_lets_the_cache_go() {
    let (sender, expired) = mpsc::channel();
    let cache = Cache::builder()
        .sweep_interval(Duration::ZERO)
        .on_evict(move |_, key, _, reason| {
            sender.send((*key, reason)).unwrap();
            assert_ne!(*key, 0, "scripted panic");
        })
        .build();
    cache.insert_with_ttl(9, 0, HOUR);
    for key in 0..2 {
        cache.insert_with_ttl(key, 0, Duration::from_millis(5));
        assert_eq!(expired.recv_timeout(PATIENCE), Ok((key, Reason::Expired)));
    }
    assert_eq!(keys(&cache), [9]);
    drop(cache);
    assert_eq!(expired.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn extreme_settings_mean_what_they_say() {
    for policy in POLICIES {
        for (entries, bytes, shards) in
            [(0, usize::MAX, 0), (usize::MAX, 0, 3), (usize::MAX, usize::MAX, usize::MAX)]
        {
            let builder =
                Cache::builder().policy(policy).max_entries(entries).max_bytes(bytes, |_, _| 1);
            let cache = builder.shards(shards).jitter_percent(u8::MAX).ttl(Duration::MAX).build();
            assert_eq!(cache.insert(1, 0), entries.min(bytes) > 0);
            cache.set_max_entries(usize::MAX);
            cache.set_max_bytes(usize::MAX);
            assert!(
                cache.insert(1, 0)
                    && cache.insert_with_ttl(2, 0, Duration::from_nanos(u64::MAX - 1))
            );
            assert!(
                !cache.insert_with_ttl(1, 0, Duration::ZERO)
                    && !cache.insert_until(3, 0, Instant::now())
            );
            assert_eq!(keys(&cache), [2]);
        }
    }
}

#[test]
fn threads_share_a_lock_with_a_callback_that_uses_the_cache() {
    for policy in POLICIES {
        let live = Arc::new(Mutex::new(HashSet::new()));
        let index = live.clone();
        let cache = Cache::builder()
            .policy(policy)
            .max_entries(40)
            .shards(2)
            .sweep_interval(Duration::ZERO)
            .on_evict(move |cache, key, id, _| {
                assert!(index.lock().remove(id), "reported twice");
                cache.remove_if(&(key ^ 1), |other| other % 5 == 0);
            })
            .build();
        thread::scope(|scope| {
            for worker in 0..4 {
                let (cache, live) = (&cache, &live);
                scope.spawn(move || {
                    let mut random = fastrand::Rng::with_seed(worker as u64);
                    for id in (worker..8000).step_by(4) {
                        cache.get(&random.u32(..100));
                        let mut changes = cache.defer();
                        let mut live = live.lock();
                        live.insert(id);
                        changes.insert_with_ttl(
                            random.u32(..100),
                            id,
                            Duration::from_micros(random.u64(..2000)),
                        );
                    }
                });
            }
        });
        let deadline = Instant::now() + PATIENCE;
        while !live.lock().is_empty() {
            assert!(Instant::now() < deadline, "some values were never reported");
            thread::sleep(Duration::from_millis(2));
        }
        assert_eq!((cache.stats().entries, cache.stats().bytes), (0, 0));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn the_cache_holds_what_went_in_less_what_it_reported_within_both_limits(
        policy in prop::sample::select(&POLICIES[..]),
        shards in 1..4usize,
        steps in prop::collection::vec((0..40u8, 0..30u32, 0..4000usize), 0..150),
    ) {
        let (mut entries, mut bytes) = (12, 20_000);
        let builder = Cache::builder().policy(policy).shards(shards).max_entries(entries);
        let (cache, departures) = observed(builder.max_bytes(bytes, |_, size| *size));
        let mut model = HashMap::new();
        for (step, key, size) in steps {
            let mut expected = None;
            let mut removed = HashSet::new();
            match step {
                0 => { removed.extend(model.keys().copied()); cache.clear() }
                1 => { entries = key as usize; cache.set_max_entries(entries) }
                2 => { bytes = size * 10; cache.set_max_bytes(bytes) }
                3 => { removed.extend(model.keys().filter(|other| **other >= key)); cache.retain(|other, _| *other < key) }
                4..8 => {
                    removed.extend(model.contains_key(&key).then_some(key));
                    prop_assert_eq!(cache.remove(&key), model.get(&key).copied());
                }
                8..18 => prop_assert_eq!(cache.get(&key), model.get(&key).copied()),
                _ => {
                    cache.insert(key, size);
                    expected = model.insert(key, size).map(|earlier| (key, earlier));
                }
            }
            for (key, value, reason) in departures.try_iter() {
                if reason == Reason::Replaced {
                    prop_assert_eq!(expected.take(), Some((key, value)));
                } else {
                    prop_assert_eq!(model.remove(&key), Some(value));
                    prop_assert_eq!(removed.remove(&key), reason == Reason::Removed);
                }
            }
            prop_assert!(expected.is_none() && removed.is_empty());
            let held: HashMap<_, _> = cache.snapshot().into_iter().map(|entry| (entry.key, entry.value)).collect();
            prop_assert_eq!(&held, &model);
            let stats = cache.stats();
            prop_assert!(stats.entries <= entries && stats.bytes <= bytes as u64);
            prop_assert!(stats.bytes >= model.values().sum::<usize>() as u64);
        }
    }
}
