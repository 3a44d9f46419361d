//! Clusters that are too large, or too broken, to be real.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use respire::{Client, key_slot};
use respire_tests::{Mock, Port, eventually};

use super::{mock_in, tasks};

/// One mock that plays every node. They differ in their host names, which all resolve to it.
struct Nodes {
    mock: Mock,
    slots: Arc<Mutex<String>>,
    dials: Arc<Mutex<Vec<String>>>,
    refreshes: Arc<AtomicUsize>,
}

impl Nodes {
    fn start(slots: String) -> Self {
        let (slots, refreshes) = (Arc::new(Mutex::new(slots)), Arc::new(AtomicUsize::new(0)));
        let (map, count) = (slots.clone(), refreshes.clone());
        let mock = mock_in("cluster", move |command| match command.name().as_str() {
            "CLUSTER" => {
                count.fetch_add(1, Relaxed);
                map.lock().clone()
            }
            // The key is the error to answer with.
            "GET" => format!("-{}\r\n", command.word(1)),
            _ => "+OK\r\n".to_owned(),
        });
        Self { mock, slots, dials: Arc::default(), refreshes }
    }

    async fn connect(&self) -> Client {
        let (address, dials) = (self.mock.address(), self.dials.clone());
        let resolve = move |host, _| {
            dials.lock().push(host);
            async move { Ok(vec![address]) }
        };
        Client::builder("redis://seed.example:1").resolver(resolve).connect().await.unwrap()
    }
}

fn slots(ranges: impl IntoIterator<Item = (usize, usize, String)>) -> String {
    let range = |(first, last, host)| {
        format!("*3\r\n:{first}\r\n:{last}\r\n*3\r\n+{host}\r\n:1\r\n+id\r\n")
    };
    let ranges: Vec<_> = ranges.into_iter().map(range).collect();
    format!("*{}\r\n{}", ranges.len(), ranges.concat())
}

fn shard(n: usize) -> (usize, usize, String) {
    (n * 16_384 / 500, (n + 1) * 16_384 / 500 - 1, format!("n{n}.example"))
}

/// One shard on loopback, which has every slot.
fn sole_shard(ports: &[u16]) -> String {
    let node = |port| format!("*3\r\n+127.0.0.1\r\n:{port}\r\n+id\r\n");
    let nodes: String = ports.iter().map(node).collect();
    format!("*1\r\n*{}\r\n:0\r\n:16383\r\n{nodes}", 2 + ports.len())
}

#[tokio::test]
async fn of_500_shards_only_those_in_use_are_dialled() {
    let nodes = Nodes::start(slots((0..500).map(shard)));
    let redis = nodes.connect().await;
    let mut expected = vec!["seed.example".to_owned()];
    for key in ["a", "b", "c"] {
        redis.set(key, 1).await.unwrap();
        let slot = usize::from(key_slot(key));
        expected
            .extend((0..500).map(shard).find(|(_, last, _)| slot <= *last).map(|(.., host)| host));
    }
    assert_eq!(redis.nodes().await.unwrap().len(), 500);
    let mut dials = nodes.dials.lock().clone();
    // A refresh asks the seed as well if a node is slow to answer.
    dials.retain(|host| host != "seed.example");
    assert_eq!(dials, expected[1..]);
}

#[tokio::test]
async fn the_last_good_map_outlives_bad_replies() {
    let nodes = Nodes::start(slots([
        (0, 8_000, "low.example".into()),
        (8_001, 16_383, "high.example".into()),
    ]));
    let redis = nodes.connect().await;
    let bad = [
        "*0\r\n".to_owned(),
        "-ERR no\r\n".to_owned(),
        ":1\r\n".to_owned(),
        "*1\r\n*2\r\n:0\r\n:16383\r\n".to_owned(),
        "*1\r\n*3\r\n:0\r\n:16383\r\n*0\r\n".to_owned(),
        slots([(0, 100, "low.example".into())]),
        slots([(0, 16_383, "?".into())]),
        slots([(9_000, 10, "wrong.example".into())]),
        slots([(0, 70_000, "wrong.example".into())]),
        slots([(0, 16_383, "wrong.example".into()), (0, 16_383, "worse.example".into())]),
    ];
    for reply in bad {
        nodes.slots.lock().clone_from(&reply);
        let before = nodes.refreshes.load(Relaxed);
        let listed = redis.nodes().await.unwrap();
        assert!(nodes.refreshes.load(Relaxed) > before);
        let hosts: Vec<_> = listed.iter().filter_map(|node| node.address().host()).collect();
        assert_eq!(hosts, ["low.example", "high.example"], "after {reply:?}");
    }
    assert!(!nodes.dials.lock().iter().any(|host| host == "?"));
}

#[tokio::test]
async fn a_burst_of_calls_without_keys_dials_one_shard() {
    let nodes = Nodes::start(slots((0..500).map(shard)));
    let redis = nodes.connect().await;
    try_join_all((0..100).map(|_| redis.command("ECHO").arg("hello"))).await.unwrap();
    let mut dials = nodes.dials.lock().clone();
    dials.retain(|host| host != "seed.example");
    // A slow dial sets off a refresh, which may ask a few others.
    assert!(dials.len() < 30, "{} nodes were dialled", dials.len());
}

#[tokio::test]
async fn trouble_that_no_refresh_explains_sets_off_few() {
    let nodes = Nodes::start(slots([(0, 16_383, "only.example".into())]));
    let redis = nodes.connect().await;
    let start = Instant::now();
    let refused = |_| redis.get("TRYAGAIN later").timeout(Duration::from_millis(20));
    while start.elapsed() < Duration::from_millis(1_500) {
        futures_util::future::join_all((0..10).map(refused)).await;
    }
    let refreshes = nodes.refreshes.load(Relaxed);
    assert!(refreshes as u128 <= 12 + start.elapsed().as_millis() / 200, "{refreshes}");
}

#[tokio::test]
async fn a_primary_that_is_cut_off_from_its_cluster_is_left() {
    let stale = Arc::new(Mutex::new(String::new()));
    let fresh = Arc::new(Mutex::new(String::new()));
    let node = |map: &Arc<Mutex<String>>, answer: &'static str| {
        let map = map.clone();
        mock_in("cluster", move |command| match command.name().as_str() {
            "CLUSTER" => map.lock().clone(),
            _ => answer.to_owned(),
        })
    };
    let (old, heir) =
        (node(&stale, "-CLUSTERDOWN The cluster is down\r\n"), node(&fresh, ":1\r\n"));
    *stale.lock() = sole_shard(&[old.address().port(), heir.address().port()]);
    *fresh.lock() = sole_shard(&[heir.address().port()]);
    let settings = Client::builder(old.url()).timeout(Duration::from_secs(15)).attempts(1_000);
    assert_eq!(settings.connect().await.unwrap().incr("n").await.unwrap(), 1);
}

#[tokio::test]
async fn a_dead_node_that_only_a_redirect_named_is_not_dialled_for_ever() {
    let (map, dead) = (Arc::new(Mutex::new(String::new())), Port::reserve());
    let (shared, ask) = (map.clone(), format!("-ASK 1 {}\r\n", dead.address()));
    let node = mock_in("cluster", move |command| match command.name().as_str() {
        "CLUSTER" => shared.lock().clone(),
        "INCR" => ask.clone(),
        _ => "+OK\r\n".to_owned(),
    });
    *map.lock() = sole_shard(&[node.address().port()]);
    let redis = Client::connect(node.url()).await.unwrap();
    redis.set("a", 1).await.unwrap();
    let before = tasks();
    redis.incr("a").timeout(Duration::from_millis(500)).await.unwrap_err();
    eventually("its task has ended", || async { tasks() <= before }).await;
}
