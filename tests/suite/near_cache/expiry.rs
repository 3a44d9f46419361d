//! Nothing outlives its key, its fields or the maximum age, even if the server says nothing.

use std::time::Duration;

use respire_cache::NearCache;
use respire_tests::{Server, needs};
use tokio::time::sleep;

use super::{cached, connect, get};

const TTL: Duration = Duration::from_millis(1_500);

/// A server that deletes an expired key only when somebody touches it.
fn lazy_server() -> Server {
    let server = Server::start();
    server.call(["DEBUG", "SET-ACTIVE-EXPIRE", "0"]);
    server
}

#[tokio::test]
async fn a_reply_ends_with_the_first_of_its_keys() {
    let server = lazy_server();
    let redis = connect(server.url()).await;
    let near = NearCache::builder(&redis).build();
    redis.set("stays", 1).await.unwrap();
    redis.set("goes", 2).ttl(TTL).await.unwrap();
    let both = || redis.mget(["stays", "goes"]).decode::<Vec<Option<u8>>>();
    assert_eq!(cached(&near, both).await, [Some(1), Some(2)]);
    cached(&near, || redis.get("stays")).await;
    sleep(TTL + Duration::from_millis(5)).await;
    assert_eq!(near.read(both()).await.unwrap(), [Some(1), None]);
    assert_eq!(cached(&near, both).await, [Some(1), None]);
    get(&near, &redis, "stays").await;
    assert_eq!(server.calls("get"), 1);
}

#[tokio::test]
async fn a_reply_ends_with_the_first_field_that_it_shows() {
    needs!(redis(7, 4), valkey(9, 0));
    let server = lazy_server();
    let redis = connect(server.url()).await;
    let near = NearCache::builder(&redis).build();
    let reads = [
        ("HGET", &["goes"][..]),
        ("HMGET", &["stays", "goes"]),
        ("HGETALL", &[]),
        ("HKEYS", &[]),
        ("HVALS", &[]),
    ];
    // Each has a hash of its own, so that no read makes the server delete a field for another.
    let call = |(name, fields): (&str, &[&str])| redis.command(name).arg(name).args(fields);
    let mut before = Vec::new();
    for read in reads {
        redis.command("HSET").args([read.0, "stays", "1", "goes", "2"]).await.unwrap();
        let expire = redis.command("HPEXPIRE").arg(read.0).arg(TTL.as_millis() as u64);
        expire.args(["FIELDS", "1", "goes"]).await.unwrap();
        before.push(cached(&near, || call(read)).await);
    }
    sleep(TTL + Duration::from_millis(5)).await;
    for (read, before) in reads.into_iter().zip(before) {
        assert_ne!(near.read(call(read)).await.unwrap(), before, "{read:?}");
    }
}

#[tokio::test]
async fn the_maximum_age_bounds_what_the_server_does_not_announce() {
    let server = Server::start();
    let redis = connect(server.url()).await;
    let near = NearCache::builder(&redis).max_age(Duration::from_millis(300)).build();
    redis.set("k", "old").await.unwrap();
    cached(&near, || redis.get("k")).await;
    server.call(["SWAPDB", "0", "1"]);
    sleep(Duration::from_millis(300)).await;
    assert_eq!(get(&near, &redis, "k").await, None);
}
