use std::time::{Duration, Instant};

use respire::{Client, Event};
use respire_tests::{Cluster, Server, eventually};

use super::load::Load;

/// The goal is one second. The rest is slack for a loaded machine, and well short of the thirty
/// seconds after which the timer would find the new primary.
const SOON: Duration = Duration::from_secs(5);

async fn recovers_after(fault: impl FnOnce(&Server)) {
    let cluster = Cluster::start();
    // The seed is the node that fails.
    let old = &cluster.nodes()[0];
    let key = "b";
    assert_eq!(cluster.owner(cluster.slot(key)).port(), old.port());
    let redis =
        Client::builder(cluster.url()).timeout(Duration::from_secs(1)).connect().await.unwrap();
    let mut news = redis.subscribe(["news"]).await.unwrap();
    let load = Load::start(&redis, [key.to_owned()]);
    let heir = cluster.replica_of(old);

    fault(old);
    cluster.wait_for_owner(cluster.slot(key), heir);
    let promoted = Instant::now();
    eventually("a write works", || async { redis.set("{b}:after", 1).await.is_ok() }).await;
    assert!(promoted.elapsed() < SOON, "{:?}", promoted.elapsed());
    assert_eq!(heir.call(["GET", "{b}:after"]).text(), "1");
    load.stop().await;

    let hear = async { while !matches!(news.next().await, Some(Event::Message(_))) {} };
    let publish = async {
        for _ in 0..600 {
            let _ = redis.publish("news", "again").await;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! { () = hear => {}, () = publish => panic!("the subscription did not move") }
}

#[tokio::test(flavor = "multi_thread")]
async fn writes_follow_when_a_primary_is_killed() {
    recovers_after(Server::kill).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn writes_follow_when_a_primary_is_frozen() {
    recovers_after(Server::freeze).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_orderly_failover_fails_no_call() {
    let cluster = Cluster::builder().node_timeout(Duration::from_secs(15)).start();
    let redis =
        Client::builder(cluster.url()).timeout(Duration::from_secs(20)).connect().await.unwrap();
    let load = Load::start(&redis, ["a", "b", "c", "d"].map(String::from));
    for key in ["a", "b"] {
        tokio::time::sleep(Duration::from_millis(50)).await;
        cluster.fail_over(cluster.slot(key));
    }
    tokio::time::sleep(Duration::from_millis(50)).await;
    load.assert_exact(&redis).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_shard_holds_up_no_other() {
    let cluster = Cluster::builder().replicas(0).node_timeout(Duration::from_secs(60)).start();
    let settings =
        Client::builder(cluster.url()).timeout(Duration::from_secs(50)).max_in_flight(16);
    let redis = settings.connect().await.unwrap();
    redis.set("b", 0).await.unwrap();
    cluster.owner(cluster.slot("b")).freeze();
    let stuck = futures_util::future::join_all((0..200).map(|_| redis.incr("b")));
    let others = async {
        for count in 1..=500 {
            assert_eq!(
                redis.pipeline((redis.incr("a"), redis.incr("c"))).await.unwrap(),
                (count, count)
            );
        }
    };
    tokio::select! { biased; _ = stuck => panic!("the frozen shard answered"), () = others => {} }
}
