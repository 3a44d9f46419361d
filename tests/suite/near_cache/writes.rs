//! Writes, by the cache's own client and by others.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use futures_util::future::{LocalBoxFuture, try_join_all};
use respire_cache::NearCache;
use respire_tests::{Proxy, Server};

use super::{cached, connect, get, until_read, where_tracked};

#[test]
fn a_read_after_a_write_is_never_stale() {
    where_tracked(|redis, near| async move {
        for n in 0..2_000 {
            redis.set("n", n).await.unwrap();
            for _ in 0..2 {
                assert_eq!(near.read(redis.get("n").decode::<i32>()).await.unwrap(), n);
            }
        }
        assert!(near.stats().hits > 0);
    });
}

#[tokio::test]
async fn every_way_of_writing_evicts_without_the_servers_help() {
    let (written, read) = (Server::start(), Server::start());
    let proxy = Proxy::start(written.address());
    let redis = connect(proxy.url()).await;
    let lease = redis.lease().await.unwrap();
    let node = redis.nodes().await.unwrap().remove(0);
    lease.ping().await.unwrap();
    // The cache's connection leads to a server that sees none of the writes.
    proxy.retarget(read.address());
    let near = NearCache::builder(&redis).build();
    let (clone, hash) = (redis.clone(), "0".repeat(40));
    let writes: [LocalBoxFuture<'_, bool>; 11] = [
        Box::pin(async { clone.set("k", 1).await.is_ok() }),
        Box::pin(async { redis.command("mset").args(["j", "1", "k", "2"]).await.is_ok() }),
        Box::pin(async { redis.pipeline((redis.get("j"), redis.incr("k"))).await.is_ok() }),
        Box::pin(async { redis.multi((redis.incr("k"),)).await.is_ok() }),
        Box::pin(async { lease.incr("k").await.is_ok() }),
        Box::pin(async { node.incr("k").await.is_ok() }),
        Box::pin(async { redis.command("EVAL").args(["return 1", "1", "k"]).await.is_ok() }),
        Box::pin(async { redis.command("EVALSHA").args([&hash, "1", "k"]).await.is_err() }),
        Box::pin(async { redis.command("SORT").args(["none", "STORE", "k"]).await.is_ok() }),
        Box::pin(async { redis.swapdb(0, 1).await.is_ok() }),
        Box::pin(async { redis.flushall().await.is_ok() }),
    ];
    for (way, write) in writes.into_iter().enumerate() {
        cached(&near, || redis.get("k")).await;
        redis.set("unrelated", 1).await.unwrap();
        assert_eq!(near.stats().entries, 1);
        assert!(write.await, "way {way}");
        assert_eq!(near.stats().entries, 0, "way {way}");
    }
}

#[tokio::test]
async fn another_clients_flush_drops_everything() {
    let server = Server::start();
    let redis = connect(server.url()).await;
    for near in [NearCache::builder(&redis), NearCache::builder(&redis).prefix("k")] {
        let near = near.build();
        for flush in ["FLUSHALL", "FLUSHDB"] {
            redis.set("k", "old").await.unwrap();
            cached(&near, || redis.get("k")).await;
            server.call([flush]);
            until_read(&near, &redis, "k", None).await;
        }
    }
}

#[tokio::test]
async fn a_loop_of_hits_on_one_thread_lets_invalidations_in() {
    let server = Server::start();
    let redis = connect(server.url()).await;
    let near = NearCache::builder(&redis).build();
    cached(&near, || redis.get("stop")).await;
    server.call(["SET", "stop", "now"]);
    let start = Instant::now();
    while get(&near, &redis, "stop").await.is_none() {
        assert!(start.elapsed() < Duration::from_secs(20));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_readers_writers_cancellations_and_cuts_leave_nothing_stale() {
    let server = Server::start();
    let proxy = Arc::new(Proxy::start(server.address()));
    let (redis, other) = (connect(proxy.url()).await, connect(server.url()).await);
    let near = NearCache::builder(&redis).build();
    let acknowledged = Arc::new([const { AtomicU64::new(0) }; 3]);
    let task = |seed| {
        let (redis, other, near) = (redis.clone(), other.clone(), near.clone());
        let (proxy, acknowledged) = (proxy.clone(), acknowledged.clone());
        tokio::spawn(async move {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..1_500 {
                let key = random.usize(..3);
                let least = acknowledged[key].load(SeqCst);
                let read = near.read(redis.get(key).decode::<Option<u64>>());
                match random.u32(..2_000) {
                    0 => proxy.cut_all(),
                    1..100 => drop(other.incr(key).await.unwrap()),
                    100..300 => {
                        if let Ok(n) = redis.incr(key).await {
                            acknowledged[key].fetch_max(n.unsigned_abs(), SeqCst);
                        }
                    }
                    300..500 => drop(futures_util::FutureExt::now_or_never(read)),
                    _ => {
                        if let Ok(value) = read.await {
                            assert!(value.unwrap_or(0) >= least, "{value:?} after {least}");
                        }
                    }
                }
            }
        })
    };
    try_join_all((0..8).map(task)).await.unwrap();
    for key in ["0", "1", "2"] {
        until_read(&near, &redis, key, other.get(key).await.unwrap().as_deref()).await;
    }
    assert!(near.stats().hits > 0);
}
