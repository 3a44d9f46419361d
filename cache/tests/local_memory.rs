//! What `LocalCache` really allocates. It counts for the whole process, so this is the only test in its binary.

use std::alloc::System;

use respire_cache::local::{LocalCache, Policy};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Bytes asked for and not yet freed, plus a typical allocator's header for each block.
fn in_use(region: &Region<'_, System>) -> usize {
    let change = region.change();
    (change.bytes_allocated + 16 * change.allocations)
        .saturating_sub(change.bytes_deallocated + 16 * change.deallocations)
}

#[test]
fn memory_stays_within_the_byte_limit_at_ten_times_the_load_and_hits_allocate_nothing() {
    for policy in [Policy::Frequency, Policy::Lru, Policy::Fifo] {
        for limit in [100_000, 230_000, 420_000, 1 << 20] {
            let region = Region::new(ALLOCATOR);
            let weigher = |key: &Vec<u8>, value: &Vec<u8>| key.capacity() + value.capacity();
            let cache = LocalCache::builder().policy(policy).max_bytes(limit, weigher).build();
            let mut keys = (0u64..).map(u64::to_le_bytes);
            // Many small entries leave a large table behind for the few large ones that follow.
            for size in [1, 5000, 64, 1000, 1] {
                for key in keys.by_ref().take(10 * limit / (size + 250)) {
                    cache.insert(key.to_vec(), vec![0; size]);
                    assert!(cache.get_with(&key[..], Vec::len).is_none_or(|len| len == size));
                    assert!(
                        in_use(&region) <= limit,
                        "{policy:?}, size {size}: {} of {limit}",
                        in_use(&region)
                    );
                }
                assert!(
                    size < 1000 || in_use(&region) > limit * 2 / 3,
                    "{policy:?}, size {size}: {}",
                    in_use(&region)
                );
            }

            cache.insert(b"key".to_vec(), vec![0; 3]);
            let hit = Region::new(ALLOCATOR);
            assert_eq!(
                (cache.get_with(&b"key"[..], Vec::len), hit.change().allocations),
                (Some(3), 0)
            );

            cache.set_max_bytes(limit / 10);
            assert!(
                in_use(&region) <= limit / 10,
                "{policy:?}: {} of {}",
                in_use(&region),
                limit / 10
            );
        }
    }
}
