//! Clients that start early, change runtimes and end, on Cluster and behind Sentinel.

use std::time::{Duration, Instant};

use respire::{Client, ErrorKind, Event, ReadFrom};
use respire_tests::{Cluster, Mock, SentinelSet, Server, eventually};
use tokio::runtime::{Builder, Runtime};

use super::{fill, tasks};

const PATIENT: Duration = Duration::from_secs(120);

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// Opens every kind of link.
async fn exercise(redis: &Client) {
    let mut news = redis.subscribe(["news"]).await.unwrap();
    let keys = fill(redis, 30).await;
    redis.mget(&keys).read_from(ReadFrom::Replica).await.unwrap();
    assert_eq!(redis.blpop(["jobs"], Duration::from_millis(1)).await.unwrap(), None);
    redis.publish("news", "hello").await.unwrap();
    assert!(matches!(news.next().await, Some(Event::Message(_))));
}

/// `seed` is the one server that the URL names.
fn lives_and_ends(url: &str, seed: &Server, servers: &[&Server]) {
    let lazy = || Client::builder(url).timeout(PATIENT).client_name("mortal").lazy().unwrap();
    let is_linked = |server: &&Server| server.call(["CLIENT", "LIST"]).text().contains("mortal");
    let nothing_left = || async { tasks() == 0 && !servers.iter().any(is_linked) };

    seed.freeze();
    let redis = lazy();
    runtime().block_on(async {
        let early = redis.get("a").timeout(Duration::from_millis(50)).await;
        assert_eq!(early.unwrap_err().kind(), ErrorKind::Timeout);
        seed.thaw();
        exercise(&redis).await;
    });
    runtime().block_on(async {
        exercise(&redis).await;
        assert!(servers.iter().any(is_linked));
        redis.close().await;
        eventually("closing leaves nothing", nothing_left).await;

        exercise(&lazy()).await;
        eventually("dropping leaves nothing", nothing_left).await;
    });
}

#[test]
fn on_a_cluster() {
    let cluster = Cluster::builder().node_timeout(PATIENT).start();
    lives_and_ends(&cluster.url(), &cluster.nodes()[0], &Vec::from_iter(cluster.nodes()));
}

#[test]
fn behind_sentinel() {
    let set = SentinelSet::builder().down_after(PATIENT).start();
    let seed = &set.sentinels()[0];
    let url = format!("redis+sentinel://{}/{}", seed.address(), SentinelSet::NAME);
    lives_and_ends(&url, seed, &Vec::from_iter(set.nodes().iter().chain(set.sentinels())));
}

#[tokio::test]
async fn a_lazy_clients_first_subscribe_has_one_deadline() {
    let timeout = Duration::from_secs(3);
    let mock = Mock::start(move |mut connection| async move {
        if connection.index() == 0 {
            tokio::time::sleep(timeout * 5 / 6).await;
        }
        while connection.read().await.is_some() {}
    });
    let redis = Client::builder(mock.url()).timeout(timeout).connect_timeout(PATIENT).lazy();
    let start = Instant::now();
    assert_eq!(redis.unwrap().subscribe(["news"]).await.unwrap_err().kind(), ErrorKind::Timeout);
    assert!(start.elapsed() < timeout * 11 / 6);
}
