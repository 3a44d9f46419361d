//! Subscriptions on Cluster and Sentinel.

use std::collections::BTreeSet;

use respire::{ErrorKind, GapCause, KeyChange};
use respire_tests::{Cluster, SentinelSet, needs};

use super::*;

#[tokio::test]
async fn a_shard_channel_follows_its_slot_with_a_gap() {
    needs!(redis(7, 0), valkey(7, 2));
    let cluster = Cluster::builder().replicas(0).start();
    let slot = cluster.slot("a");
    for protocol in ["protocol=2", "protocol=3"] {
        let redis = connect(&cluster.url(), protocol).await;
        let names = ["a", "b", "c", "{a}2"];
        let mut orders = redis.ssubscribe(names).await.unwrap();
        orders.sunsubscribe(["{a}2"]);

        cluster.move_slot(slot, cluster.other_primary(slot));
        assert_eq!(gap(&mut orders).await.cause(), GapCause::Moved);
        for name in &names[..3] {
            cluster.owner(cluster.slot(name)).call(["SPUBLISH", name, "after"]);
            assert_eq!(message(&mut orders).await.channel(), name.as_bytes());
        }
    }
}

#[tokio::test]
async fn a_shard_channel_follows_a_failover() {
    needs!(redis(7, 0), valkey(7, 2));
    let cluster = Cluster::start();
    let redis = connect(&cluster.url(), "").await;
    let mut orders = redis.ssubscribe(["a"]).await.unwrap();
    let primary = cluster.owner(cluster.slot("a"));
    let heir = cluster.replica_of(primary);
    primary.kill();
    assert_eq!(gap(&mut orders).await.cause(), GapCause::Moved);
    assert_eq!(heir.call(["SPUBLISH", "a", "after"]).integer(), 1);
    assert_eq!(message(&mut orders).await.payload(), b"after");
}

#[tokio::test]
async fn notifications_come_from_every_primary_and_messages_come_once() {
    let nodes = Server::builder().config("notify-keyspace-events", "E$");
    let cluster = Cluster::builder().nodes(nodes).replicas(0).start();
    let redis = connect(&cluster.url(), "").await;
    let mut sets = redis.subscribe_keyevents([KeyChange::Set]).await.unwrap();
    let mut news = redis.psubscribe(["n*"]).await.unwrap();
    let mut seen = BTreeSet::new();
    for key in ["a", "b", "c"] {
        let owner = cluster.owner(cluster.slot(key));
        owner.call(["SET", key, "1"]);
        assert_eq!(keyspace::change(&mut sets).await.0, key);
        owner.call(["PUBLISH", "news", key]);
        assert_eq!(message(&mut news).await.payload(), key.as_bytes());
        seen.insert(owner.port());
    }
    assert_eq!(seen.len(), 3);

    let silent = &cluster.nodes()[2];
    silent.call(["CONFIG", "SET", "notify-keyspace-events", ""]);
    let error = redis.subscribe_keyevents([KeyChange::Set]).await.unwrap_err();
    let port = error.address().unwrap().port();
    assert_eq!((error.kind(), port), (ErrorKind::Config, Some(silent.port())));
}

#[tokio::test]
async fn a_wide_pattern_gets_every_primarys_notifications_and_each_message_once() {
    let nodes = Server::builder()
        .config("notify-keyspace-events", "K$")
        .config("cluster-require-full-coverage", "no");
    let cluster = Cluster::builder().nodes(nodes).replicas(0).start();
    let redis = connect(&cluster.url(), "").await;
    let mut all = redis.psubscribe(["*"]).await.unwrap();
    for key in ["a", "b", "c"] {
        let owner = cluster.owner(cluster.slot(key));
        owner.call(["SET", key, "1"]);
        assert_eq!(message(&mut all).await.channel(), format!("__keyspace@0__:{key}").as_bytes());
        owner.call(["PUBLISH", "news", key]);
        assert_eq!(message(&mut all).await.payload(), key.as_bytes());
    }

    // Whichever node brought the messages, the last one alive does in the end.
    cluster.nodes()[..2].iter().for_each(Server::kill);
    let publish = async {
        loop {
            cluster.nodes()[2].call(["PUBLISH", "news", "after"]);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let hear = async { while matches!(event(&mut all).await, Event::Gap(_)) {} };
    tokio::select! { () = hear => {}, () = publish => {} }
}

#[tokio::test]
async fn a_subscription_moves_to_the_primary_that_sentinel_promotes() {
    let set = SentinelSet::start();
    let redis = connect(&set.url(), "").await;
    let mut news = redis.subscribe(["news"]).await.unwrap();
    let promoted = set.fail_over();
    gap(&mut news).await;
    eventually("the subscription to move", || async {
        promoted.call(["PUBSUB", "CHANNELS", "news"]).list().len() == 1 && news.status().is_ok()
    })
    .await;
    promoted.call(["PUBLISH", "news", "after"]);
    // Sentinel also drops the clients of the servers that it reconfigures, which is one more gap.
    while matches!(event(&mut news).await, Event::Gap(_)) {}
}
