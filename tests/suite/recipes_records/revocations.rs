use std::time::{Duration, SystemTime, UNIX_EPOCH};

use respire::{Client, ErrorKind};
use respire_recipes::{Revocations, TokenStanding};
use respire_tests::{Cluster, SentinelSet, Server};

use super::{HOUR, assert_lasts, connect, keys, ttl};
use crate::runners::on_every_topology;

/// The entry of the token "abc".
const ABC: &str =
    "respire:revoked:v1:api:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

#[test]
fn an_entry_is_a_hash_that_outlives_its_token_and_never_shrinks() {
    on_every_topology(|redis| async move {
        let list = Revocations::start(&redis, "api").await.unwrap();
        assert!(list.check("abc").await.allowed());
        let now = SystemTime::now();
        for (expires_at, lasts) in [(UNIX_EPOCH - HOUR, 600), (now + HOUR, 4200), (now, 4200)] {
            list.revoke("abc", expires_at).await.unwrap();
            assert_lasts(&redis, ABC, lasts).await;
        }
        assert_eq!(keys(&redis).await, [ABC]);
        assert_eq!(redis.get(ABC).await.unwrap().unwrap(), "1");
        assert!(matches!(list.check(" abc\n").await, TokenStanding::Revoked));
        assert!(list.check("abd").await.allowed());

        list.revoke("abc", now + 100_000_000 * HOUR).await.unwrap();
        assert!(ttl(&redis, ABC).await > 900 * 365 * 24 * 3600);
        redis.set(ABC, 1).await.unwrap();
        list.revoke("abc", now).await.unwrap();
        assert_eq!(ttl(&redis, ABC).await, -1);

        let other = Revocations::builder(&redis, "api").prefix("app").margin(HOUR);
        other.start().await.unwrap().revoke("abc", now + HOUR).await.unwrap();
        assert_lasts(&redis, &ABC.replace("respire", "app"), 7200).await;
    });
}

#[tokio::test]
async fn no_token_is_allowed_while_the_server_is_down() {
    let server = Server::start();
    let redis = Client::builder(server.url()).timeout(Duration::from_millis(200)).lazy().unwrap();
    let list = Revocations::builder(&redis, "api").accept_eviction().start().await.unwrap();
    server.kill();
    let standing = list.check("marker").await;
    assert!(matches!(standing, TokenStanding::Unknown(_)) && !standing.allowed());
    assert!(!format!("{standing:?} {list:?}").contains("marker"));
    assert!(Revocations::start(&redis, "api").await.is_err());
}

#[tokio::test]
async fn one_evicting_primary_stops_the_start() {
    let cluster = Cluster::builder().replicas(0).start();
    let redis = connect(cluster.url()).await;
    for primary in cluster.primaries() {
        primary.call(["CONFIG", "SET", "maxmemory-policy", "volatile-ttl"]);
        let error = Revocations::start(&redis, "api").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.message().contains(&format!("{} has maxmemory-policy vol", primary.port())));
        Revocations::builder(&redis, "api").accept_eviction().start().await.unwrap();
        primary.call(["CONFIG", "SET", "maxmemory-policy", "noeviction"]);
    }
    Revocations::start(&redis, "api").await.unwrap();
}

#[tokio::test]
async fn a_server_that_will_not_tell_stops_the_start() {
    let server = Server::start();
    server.call(["ACL", "SETUSER", "default", "-info"]);
    let error = Revocations::start(&connect(server.url()).await, "api").await.unwrap_err();
    assert!(error.message().contains("allow INFO, or call `accept_eviction`"), "{error}");
}

#[tokio::test]
async fn an_evicting_replica_stops_the_start_unless_it_is_out_of_reach() {
    let check = async |url: String, replica: &Server| {
        let redis = Client::connect(format!("{url}?timeout=3s")).await.unwrap();
        replica.call(["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]);
        let refusal = format!("{} has maxmemory-policy allkeys-lru", replica.port());
        respire_tests::eventually("the replica stops the start", || async {
            let started = Revocations::start(&redis, "api").await;
            started.is_err_and(|error| error.message().contains(&refusal))
        })
        .await;
        replica.kill();
        Revocations::start(&redis, "api").await.unwrap();
    };
    let cluster = Cluster::builder().replicas(1).node_timeout(HOUR).start();
    check(cluster.url(), cluster.replica_of(cluster.primaries()[0])).await;
    let set = SentinelSet::start();
    check(set.url(), set.nodes().iter().find(|node| !node.is_primary()).unwrap()).await;
}
