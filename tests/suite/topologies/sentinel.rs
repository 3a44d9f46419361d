use std::time::{Duration, Instant};

use respire::{Client, ErrorKind, Event, Tls};
use respire_tests::{Certificates, SentinelSet, Server, eventually};

use super::load::Load;
use super::{until_blocked, until_on};

#[tokio::test(flavor = "multi_thread")]
async fn links_pools_and_subscriptions_move_on_the_announcement() {
    let set = SentinelSet::builder().down_after(Duration::from_secs(5)).start();
    let redis = Client::connect(set.url()).await.unwrap();
    let old = set.primary();
    let mut news = redis.subscribe(["news"]).await.unwrap();
    let pop = tokio::spawn({
        let redis = redis.clone();
        async move { redis.blpop(["jobs"], Duration::from_secs(60)).await }
    });
    until_blocked(old).await;
    let load = Load::start(&redis, ["count".to_owned()]);

    let new = set.fail_over();
    let announced = Instant::now();
    until_on(&redis, new).await;
    // The old primary goes on taking writes for ten seconds, all of which would be lost.
    assert!(announced.elapsed() < Duration::from_secs(4));
    let before = new.calls("incrby");
    eventually("the load has moved", || async { new.calls("incrby") > before }).await;
    load.stop().await;

    until_blocked(new).await;
    redis.rpush("jobs", ["job"]).await.unwrap();
    assert_eq!(pop.await.unwrap().unwrap(), Some(("jobs".into(), "job".into())));
    assert!(matches!(news.next().await, Some(Event::Gap(_))));
    new.call(["PUBLISH", "news", "after"]);
    assert!(
        matches!(news.next().await, Some(Event::Message(message)) if message.payload() == b"after")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_other_sentinels_are_learned_from_the_one_that_was_named() {
    let set = SentinelSet::start();
    let named = &set.sentinels()[0];
    let url = format!("redis+sentinel://{}/{}", named.address(), SentinelSet::NAME);
    let redis = Client::connect(url).await.unwrap();
    let old = set.primary();
    named.kill();
    old.freeze();
    let new = set.wait_for_successor(old);
    until_on(&redis, new).await;
    redis.set("a", 1).await.unwrap();
    assert_eq!(new.call(["GET", "a"]).text(), "1");
}

#[tokio::test(flavor = "multi_thread")]
async fn sentinels_and_data_nodes_each_get_their_own_settings() {
    let certificates = Certificates::generate();
    let secured = |password| Server::builder().tls(&certificates).password(password);
    let set = SentinelSet::builder().nodes(secured("data")).sentinels(secured("watch")).start();
    let settings = || {
        Client::builder(format!("{}/2", set.url()))
            .tls(Tls::new().ca_pem(&certificates.authority))
            .password("data")
    };
    let error = settings().connect().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Auth, "{error}");
    let error = settings()
        .sentinel_password("watch")
        .sentinel_service("other")
        .connect()
        .await
        .unwrap_err();
    assert!(error.message().contains("no service named \"other\""), "{error}");

    set.sentinels()[0].freeze();
    let redis = settings().sentinel_password("watch").connect().await.unwrap();
    redis.set("a", 1).await.unwrap();
    assert!(set.primary().info("db2").is_some_and(|keys| keys.starts_with("keys=1")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_that_the_sentinels_still_name_is_not_taken_for_the_primary() {
    let set = SentinelSet::builder().down_after(Duration::from_secs(30)).start();
    let elsewhere = Server::start();
    set.primary().call(["REPLICAOF", "127.0.0.1", &elsewhere.port().to_string()]);
    let error = Client::connect(set.url()).await.unwrap_err();
    assert!(error.message().contains("it says that it is not"), "{error}");
    let error = Client::connect(set.sentinels()[0].url()).await.unwrap_err();
    assert!(error.message().contains("redis+sentinel://"), "{error}");
}
