use std::time::Duration;

use respire::{Client, ReadFrom};
use respire_cache::Cache;
use respire_recipes::Ranking;
use respire_tests::{Cluster, SentinelSet, Server, eventually};

fn pair() -> (Server, Server) {
    let primary = Server::start();
    let replica = Server::builder().replica_of(&primary).start();
    replica.wait_until_synced();
    (primary, replica)
}

/// `redis` reads from the primary unless it is told otherwise.
async fn reads_move_and_fall_back(redis: &Client, primary: &Server, replica: &Server) {
    redis.set("a", 1).await.unwrap();
    let near = redis.reading_from(ReadFrom::Replica);
    let served = || async { near.get("a").await.unwrap().is_some() && replica.calls("get") > 0 };
    eventually("the replica serves", served).await;
    let reads = || (primary.calls("get"), replica.calls("get"));
    let (on_primary, on_replica) = reads();

    near.get("a").await.unwrap();
    near.pipeline((near.get("a"), near.get("a"))).await.unwrap();
    redis.get("a").read_from(ReadFrom::Replica).await.unwrap();
    assert_eq!(reads(), (on_primary, on_replica + 4));

    redis.get("a").await.unwrap();
    near.get("a").read_from(ReadFrom::Primary).await.unwrap();
    near.multi(near.get("a")).await.unwrap();
    near.pipeline((near.incr("a"), near.get("a"))).await.unwrap();
    assert_eq!(reads(), (on_primary + 4, on_replica + 4));
    assert!(near.sscan("{a}:set").next().await.is_none());
    assert_eq!(primary.calls("sscan"), 1);

    replica.kill();
    assert_eq!(near.get("a").await.unwrap().as_deref(), Some("2"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_listed_replica_serves_reads() {
    let (primary, replica) = pair();
    let redis = Client::builder(primary.url())
        .replica(replica.address().to_string())
        .connect()
        .await
        .unwrap();
    reads_move_and_fall_back(&redis, &primary, &replica).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sentinel_sets_replica_serves_reads() {
    let set = SentinelSet::builder().down_after(Duration::from_secs(15)).start();
    let redis = Client::connect(set.url()).await.unwrap();
    reads_move_and_fall_back(&redis, &set.nodes()[0], &set.nodes()[1]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_clusters_replica_serves_reads() {
    let cluster = Cluster::builder().node_timeout(Duration::from_secs(15)).start();
    let redis = Client::connect(cluster.url()).await.unwrap();
    let primary = cluster.owner(cluster.slot("a"));
    reads_move_and_fall_back(&redis, primary, cluster.replica_of(primary)).await;
}

/// A client that prefers the replica, and is connected to it.
async fn on_replica(primary: &Server, replica: &Server) -> Client {
    let settings = Client::builder(primary.url()).replica(replica.address().to_string());
    let settings = settings.read_from(ReadFrom::Replica).timeout(Duration::from_secs(4));
    let redis = settings.connect().await.unwrap();
    let served = || async { redis.strlen("a").await.is_ok() && replica.calls("strlen") > 0 };
    eventually("the replica serves", served).await;
    redis
}

#[tokio::test(flavor = "multi_thread")]
async fn reads_that_a_hung_replica_has_taken_are_answered_by_the_primary() {
    let (primary, replica) = pair();
    let redis = on_replica(&primary, &replica).await;
    redis.incr("a").await.unwrap();
    replica.freeze();
    let (one, many) = tokio::join!(redis.get("a"), redis.pipeline([redis.get("a")]));
    assert_eq!([one.unwrap()], many.unwrap());
    assert_eq!(primary.calls("get"), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_cache_and_the_recipes_use_the_primary_whatever_the_client_prefers() {
    let (primary, replica) = pair();
    let redis = on_replica(&primary, &replica).await;
    // From here on the replica has nothing to give.
    replica.call(["REPLICAOF", "NO", "ONE"]);

    let ranking: Ranking = Ranking::all_time(&redis, "hot");
    ranking.add("post", 1).await.unwrap();
    assert_eq!(ranking.top(1).await.unwrap().len(), 1);
    let cache = || Cache::<u8>::builder(&redis, "posts").budget(Duration::from_secs(60)).build();
    for loaded in [1, 2] {
        let value = cache().get_or_load("id", || async { Ok::<_, ()>(Some(loaded)) }).await;
        assert_eq!(value.unwrap().as_deref(), Some(&1));
    }
    assert_eq!(replica.info("keyspace_misses").unwrap(), replica.calls("strlen").to_string());
}

#[tokio::test(flavor = "multi_thread")]
async fn reads_stay_in_the_clients_zone() {
    respire_tests::needs!(valkey(8, 1));
    let primary = Server::builder().config("availability-zone", "a").start();
    let replica =
        |zone| Server::builder().config("availability-zone", zone).replica_of(&primary).start();
    let (near, far) = (replica("b"), replica("c"));
    let settings = Client::builder(primary.url()).read_from(ReadFrom::SameZone).zone("b");
    let redis = settings
        .replica(near.address().to_string())
        .replica(far.address().to_string())
        .connect()
        .await
        .unwrap();
    eventually("the near replica serves", || async {
        redis.get("a").await.is_ok() && near.calls("get") >= 20
    })
    .await;
    near.kill();
    redis.get("a").await.unwrap();
    assert_eq!(far.calls("get"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn among_several_seeds_the_primary_is_found_and_followed() {
    let (first, second) = pair();
    let redis =
        Client::connect(format!("redis://{},{}", second.address(), first.address())).await.unwrap();
    redis.set("a", 1).await.unwrap();
    second.call(["REPLICAOF", "NO", "ONE"]);
    first.call(["REPLICAOF", "127.0.0.1", &second.port().to_string()]);
    redis.set("a", 2).await.unwrap();
    assert_eq!(second.call(["GET", "a"]).text(), "2");
}

#[tokio::test(flavor = "multi_thread")]
async fn valkeys_redirect_is_followed() {
    respire_tests::needs!(valkey(8, 0));
    let (old, new) = pair();
    let redis = Client::connect(old.url()).await.unwrap();
    new.call(["REPLICAOF", "NO", "ONE"]);
    old.call(["REPLICAOF", "127.0.0.1", &new.port().to_string()]);
    assert_eq!(redis.multi(redis.incr("n")).await.unwrap(), 1);
    assert_eq!(redis.incr("n").await.unwrap(), 2);
    let moved = || async { redis.nodes().await.unwrap()[0].address().port() == Some(new.port()) };
    eventually("the client has moved", moved).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_that_was_named_outright_serves_reads_and_refuses_writes_at_once() {
    respire_tests::needs!(redis(6, 2));
    let (_primary, replica) = pair();
    let redis = Client::connect(replica.url()).await.unwrap();
    assert_eq!(redis.set("a", 1).await.unwrap_err().code(), Some("READONLY"));
    assert_eq!(replica.info("errorstat_READONLY").as_deref(), Some("count=1"));
    assert_eq!(redis.get("a").await.unwrap(), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_only_reads_leaves_a_demoted_seed() {
    let (first, second) = pair();
    let redis =
        Client::connect(format!("redis://{},{}", first.address(), second.address())).await.unwrap();
    // A link that has settled is replaced at once, so the node never seems to be down.
    tokio::time::sleep(Duration::from_millis(600)).await;
    first.call(["REPLICAOF", "127.0.0.1", &second.port().to_string()]);
    first.call(["CLIENT", "KILL", "TYPE", "normal"]);
    tokio::time::sleep(Duration::from_millis(300)).await;
    second.call(["REPLICAOF", "NO", "ONE"]);
    super::until_on(&redis, &second).await;
}
