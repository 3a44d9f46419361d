//! Steps of locks and semaphores that share a script call.

use futures_util::future::join_all;
use respire::{Client, ErrorKind};
use respire_recipes::{Lock, LockGuard, Semaphore};
use respire_tests::eventually;

use super::eviction::{evicting_server, pinned_keys};
use crate::failures::{direct, fails};

/// Tries a lock of each name at once.
async fn try_each(redis: &Client, names: impl Iterator<Item = u32>) -> Vec<Option<LockGuard>> {
    let attempt = async |name| Lock::new(redis, name).try_acquire().await.unwrap();
    join_all(names.map(attempt)).await
}

/// A client's first concurrent use is never merged, and calls that the server answers with NOSCRIPT
/// are sent again in any order.
async fn warm(redis: &Client) {
    release_all(vec![Semaphore::new(redis, "warm", 1).try_acquire().await.unwrap()]).await;
    release_all(try_each(redis, 900..904).await).await;
}

async fn release_all(guards: Vec<Option<LockGuard>>) {
    let released = join_all(guards.into_iter().flatten().map(LockGuard::release)).await;
    assert!(released.into_iter().all(Result::unwrap));
}

#[tokio::test]
async fn concurrent_locks_share_calls_and_each_has_one_holder() {
    for (server, redis) in [direct(|builder| builder).await, evicting_server().await] {
        warm(&redis).await;
        let before = server.calls("info");
        let guards = try_each(&redis, (0..100).map(|n| n / 2)).await;
        assert!(server.calls("info") - before <= 10);
        for (name, pair) in guards.chunks(2).enumerate() {
            let [holder] = pair.iter().flatten().collect::<Vec<_>>()[..] else {
                panic!("{pair:?}")
            };
            let stored = server.call(["GET", &format!("respire:lock:v1:{{{name}}}")]);
            assert_eq!(stored.text(), format!("{} {}", holder.token(), holder.fence()));
        }
        let before = server.calls("evalsha");
        release_all(guards).await;
        assert!(server.calls("evalsha") - before <= 10);
        assert!(try_each(&redis, 0..50).await.iter().all(Option::is_some));
    }
}

#[tokio::test]
async fn shared_calls_keep_leases_from_eviction_and_refuse_an_unsafe_policy() {
    let (server, redis) = evicting_server().await;
    warm(&redis).await;
    let _guards = try_each(&redis, 0..8).await;
    assert_eq!(pinned_keys(&server).iter().filter(|key| key.ends_with(":holder")).count(), 8);

    server.call(["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]);
    let lock = |name: u32| Lock::new(&redis, name);
    let locks = (10..18).map(|n| if n % 2 == 0 { lock(n).accept_eviction() } else { lock(n) });
    let results = join_all(locks.map(async |lock| lock.try_acquire().await)).await;
    for (n, result) in results.into_iter().enumerate() {
        match n % 2 {
            0 => assert!(result.unwrap().is_some()),
            _ => drop(fails(result, ErrorKind::Config, "allkeys-lru")),
        }
    }
}

#[tokio::test]
async fn semaphores_of_different_sizes_stay_exact_in_one_call() {
    let (_server, redis) = direct(|builder| builder).await;
    warm(&redis).await;
    let semaphores = [3, 7].map(|permits| Semaphore::new(&redis, permits, permits));
    let guards = join_all((0..40).map(|n| semaphores[n % 2].try_acquire())).await;
    let guards: Vec<_> = guards.into_iter().map(Result::unwrap).collect();
    for (index, permits) in [3, 7].into_iter().enumerate() {
        let held = guards.iter().skip(index).step_by(2).flatten();
        let fences: Vec<_> = held.map(LockGuard::fence).collect();
        assert_eq!(fences.len(), permits);
        assert!(fences.is_sorted_by(|earlier, later| earlier < later), "{fences:?}");
    }
    release_all(guards).await;
}

#[tokio::test]
async fn a_key_of_another_type_fails_only_its_own_lock() {
    let (server, redis) = direct(|builder| builder).await;
    warm(&redis).await;
    server.call(["LPUSH", "respire:lock:v1:{3}:fence", "x"]);
    let attempt = async |name: usize| Lock::new(&redis, name).try_acquire().await;
    for (name, result) in join_all((0..8).map(attempt)).await.into_iter().enumerate() {
        match name {
            3 => drop(fails(result, ErrorKind::Server, "WRONGTYPE")),
            _ => assert!(result.unwrap().is_some()),
        }
    }
}

#[tokio::test]
async fn releases_do_not_let_acquires_into_a_full_server() {
    let (server, redis) = direct(|builder| builder).await;
    warm(&redis).await;
    let held = try_each(&redis, 0..4).await;
    server.call(["CONFIG", "SET", "maxmemory", "1"]);
    let attempt = async |name: u32| Lock::new(&redis, name).try_acquire().await;
    let ((), results) = tokio::join!(biased; release_all(held), join_all((4..8).map(attempt)));
    for result in results {
        fails(result, ErrorKind::Server, "OOM");
    }
}

#[tokio::test]
async fn each_handle_keeps_its_own_key_prefix_and_database() {
    let (server, redis) = direct(|builder| builder).await;
    warm(&redis).await;
    let lease = redis.lease().await.unwrap();
    lease.command("SELECT").arg(1).await.unwrap();
    let handles =
        [(*lease).clone(), redis.clone(), redis.with_prefix("a:"), redis.with_prefix("b:")];
    let guards = join_all(handles.iter().map(|handle| try_each(handle, 0..4))).await;
    assert!(guards.iter().flatten().all(Option::is_some));
    assert_eq!(server.call(["KEYS", "*respire:lock:v1:{?}"]).list().len(), 12);
}

#[tokio::test]
async fn a_client_that_has_used_locks_closes_its_connection_when_dropped() {
    let (server, redis) = direct(|builder| builder.client_name("locker")).await;
    warm(&redis).await;
    let is_connected = || server.call(["CLIENT", "LIST"]).text().contains("name=locker");
    assert!(is_connected());
    drop(redis);
    eventually("it has gone", || async { !is_connected() }).await;
}
