//! What is served from memory, and what is not.

use std::time::Duration;

use respire::{ErrorKind, Value};
use respire_cache::NearCache;
use respire_tests::{Server, eventually};

use super::{cached, connect, get, until_empty, until_read, where_tracked};

#[test]
fn each_kind_of_read_is_cached_until_another_connection_changes_its_key() {
    where_tracked(|redis, near| async move {
        for (read, write) in [
            ("get {k}1", "SET {k}1 a"),
            ("MGET {k}0 {k}1 {k}0", "SET {k}1 b"),
            ("EXISTS {k}0 {k}1", "DEL {k}1"),
            ("HGET {k}2 f", "HSET {k}2 f 1"),
            ("HGETALL {k}2", "HSET {k}2 g 1"),
            ("HVALS {k}2", "HDEL {k}2 f"),
            ("LRANGE {k}3 0 -1", "RPUSH {k}3 a"),
            ("SUNION {k}0 {k}4", "SADD {k}4 a"),
            ("ZUNION 2 {k}0 {k}5", "ZADD {k}5 1 a"),
            ("XLEN {k}6", "XADD {k}6 * f 1"),
            ("BITCOUNT {k}7", "SETBIT {k}7 9 1"),
        ] {
            let call = |line: &str| {
                let (name, words) = line.split_once(' ').unwrap();
                redis.command(name).args(words.split(' '))
            };
            let before = cached(&near, || call(read)).await;
            assert_eq!(before, call(read).await.unwrap(), "{read}");
            // The client cannot see which keys this changes, so only the server can tell.
            let script = "return redis.call(unpack(ARGV))";
            redis.command("EVAL").args([script, "1", "{k}"]).args(write.split(' ')).await.unwrap();
            let after = call(read).await.unwrap();
            assert_ne!(before, after, "{read}");
            eventually(read, || async { near.read(call(read)).await.unwrap() == after }).await;
        }
    });
}

#[test]
fn keys_on_every_node_are_cached_and_a_read_across_slots_is_right() {
    where_tracked(|redis, near| async move {
        for key in ["a", "b", "c"] {
            redis.set(key, key).await.unwrap();
            assert_eq!(cached(&near, || redis.get(key)).await.as_deref(), Some(key));
        }
        for value in ["1", "2"] {
            redis.set("b", value).await.unwrap();
            let read = near.read(redis.mget(["a", "b"]).decode::<Vec<String>>()).await;
            assert_eq!(read.unwrap(), ["a", value]);
        }
        assert!(near.read(redis.mget([""; 0])).await.unwrap().is_empty());
    });
}

#[tokio::test]
async fn one_reply_serves_every_type_and_errors_are_the_calls_own() {
    let server = Server::start();
    let redis = connect(server.url()).await;
    let near = NearCache::builder(&redis).build();
    let long = "x".repeat(100_000);
    redis.mset([("n", "7"), ("long", &long)]).await.unwrap();
    for _ in 0..2 {
        assert_eq!(get(&near, &redis, "n").await.as_deref(), Some("7"));
        assert_eq!(near.read(redis.get("n").decode::<u8>()).await.unwrap(), 7);
        assert_eq!(get(&near, &redis, "long").await.as_ref(), Some(&long));
        let error = near.read(redis.get("long").decode::<u8>()).await.unwrap_err();
        assert_eq!((error.kind(), error.command()), (ErrorKind::Decode, Some("GET")));
        assert_eq!(near.read(redis.llen("n")).await.unwrap_err().code(), Some("WRONGTYPE"));
    }
    assert_eq!((server.calls("get"), server.calls("pttl"), near.stats().entries), (2, 4, 2));
    let failed = redis.get("n").option::<()>(|command| {
        command.fail("a bad argument");
        command
    });
    assert_eq!(near.read(failed).await.unwrap_err().kind(), ErrorKind::Usage);
}

#[tokio::test]
async fn what_does_not_depend_on_its_keys_alone_passes_through() {
    let server = Server::start();
    let redis = connect(server.url()).await;
    let near = NearCache::builder(&redis).build();
    redis.sadd("s", ["1"]).await.unwrap();
    let lines = [
        "TTL s",
        "SRANDMEMBER s",
        "OBJECT ENCODING s",
        "TOUCH s",
        "SSCAN s 0",
        "SORT s BY w*",
        "SORT_RO s get w*",
        "XREAD BLOCK 1 STREAMS x $",
        "EVAL return 1 s",
        "DBSIZE",
        "INCR n",
        "GET",
    ];
    for line in lines {
        let mut words = line.split(' ');
        let _: Result<Value, _> = near.read(redis.command(words.next().unwrap()).args(words)).await;
    }
    let stats = near.stats();
    assert_eq!((stats.bypasses, stats.misses, stats.entries), (lines.len() as u64, 0, 0));
    assert_eq!(redis.get("n").await.unwrap().as_deref(), Some("1"));
}

#[tokio::test]
async fn a_lease_a_node_handle_and_another_client_get_their_own_answers() {
    let (server, elsewhere) = (Server::start(), Server::start());
    let (redis, other) = (connect(server.url()).await, connect(elsewhere.url()).await);
    let near = NearCache::builder(&redis).build();
    redis.set("k", "ours").await.unwrap();
    cached(&near, || redis.get("k")).await;

    assert_eq!(get(&near, &other, "k").await, None);
    let lease = redis.lease().await.unwrap();
    lease.command("SELECT").arg(1).await.unwrap();
    assert_eq!(get(&near, &lease, "k").await, None);
    assert_eq!(get(&near, &redis.nodes().await.unwrap()[0], "k").await.as_deref(), Some("ours"));
    assert_eq!((near.stats().bypasses, server.calls("get")), (3, 3));
}

#[tokio::test]
async fn prefixes_may_overlap_and_keys_outside_them_are_never_cached() {
    let server = Server::start();
    let redis = connect(server.url()).await;
    for prefixes in [&["user:1", "user:*", "post:", "post:"][..], &["user:", ""]] {
        let near = prefixes.iter().fold(NearCache::builder(&redis), |b, p| b.prefix(p)).build();
        for key in ["user:1", "user:2", "post:1"] {
            server.call(["DEL", key]);
            assert_eq!(cached(&near, || redis.get(key)).await, None);
            server.call(["SET", key, "new"]);
            until_read(&near, &redis, key, Some("new")).await;
        }
        assert_eq!(server.info("tracking_total_keys").as_deref(), Some("0"));
        near.read(redis.mget(["user:1", "other"])).await.unwrap();
        assert_eq!(near.stats().bypasses, u64::from(!prefixes.contains(&"")));
    }
}

#[tokio::test]
async fn the_limits_hold_and_an_evicted_read_is_loaded_again() {
    let server = Server::start();
    let redis = connect(server.url()).await;
    let few = NearCache::builder(&redis).max_entries(10).max_age(Duration::MAX).build();
    let none = NearCache::builder(&redis).max_bytes(0).build();
    for _ in 0..2 {
        for n in 0..100 {
            for near in [&few, &none] {
                assert_eq!(get(near, &redis, &n.to_string()).await, None);
            }
        }
    }
    assert_eq!((few.stats().entries, none.stats().entries), (10, 0));
    few.clear();
    assert_eq!(few.stats().bytes, 0);
}

#[tokio::test]
async fn dropping_the_cache_or_closing_the_client_closes_its_connection() {
    let server = Server::start();
    let redis = connect(server.url()).await;
    let [dropped, kept] = [(); 2].map(|()| NearCache::builder(&redis).build());
    assert_eq!(server.clients(), 1);
    for near in [&dropped, &kept] {
        cached(near, || redis.get("k")).await;
    }
    assert_eq!(server.clients(), 3);
    drop(dropped);
    eventually("one has closed", || async { server.clients() == 2 }).await;

    redis.close().await;
    until_empty(&kept).await;
    assert_eq!(kept.read(redis.get("k")).await.unwrap_err().kind(), ErrorKind::Closed);
    eventually("all have closed", || async { server.clients() == 0 }).await;
}
