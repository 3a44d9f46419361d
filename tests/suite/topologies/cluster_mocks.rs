//! Clusters that are too large, or too broken, to be real.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use respire::{Client, key_slot};
use respire_tests::Mock;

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
        let shared = (slots.clone(), refreshes.clone());
        let mock = Mock::start(move |mut connection| {
            let (slots, refreshes) = shared.clone();
            async move {
                while let Some(command) = connection.read_any().await {
                    let reply = match command.name().as_str() {
                        "HELLO" => "%2\r\n+server\r\n+redis\r\n+mode\r\n+cluster\r\n".to_owned(),
                        "CLUSTER" => {
                            refreshes.fetch_add(1, Relaxed);
                            slots.lock().clone()
                        }
                        _ => "+OK\r\n".to_owned(),
                    };
                    connection.write(reply).await;
                }
            }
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

#[tokio::test]
async fn of_500_shards_only_those_in_use_are_dialled() {
    let shard = |n: usize| (n * 16_384 / 500, (n + 1) * 16_384 / 500 - 1, format!("n{n}.example"));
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
