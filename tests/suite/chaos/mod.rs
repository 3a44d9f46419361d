//! Concurrent work through a proxy that cuts, delays and splits, while callers cancel.

mod worker;

use std::time::Duration;

use respire::resp::Protocol;
use respire_tests::{Chaos, Proxy, Server, eventually};
use tokio::task::JoinSet;

use self::worker::{Tally, Worker};
use crate::failures::{LONG, patient};

const WORKERS: u64 = 16;

async fn run(seed: u64, protocol: Protocol, links: usize, max_in_flight: usize) {
    let server = Server::start();
    let proxy = Proxy::start(server.address());
    let settings =
        patient(proxy.url()).protocol(protocol).links(links).max_in_flight(max_in_flight);
    let settings = settings.timeout(Duration::from_secs(2)).retry_delay(Duration::from_micros(100));
    let redis = settings.connect().await.unwrap();
    let mut workers = JoinSet::new();
    for id in 0..WORKERS {
        let worker = Worker::new(redis.clone(), id, seed);
        server.call(["SET", &worker.name_key(), &worker.name()]);
        workers.spawn(worker.run());
    }
    let max_delay = Duration::from_millis(10);
    proxy.chaos(Chaos { seed, cut: 0.01, split: 0.2, delay: 0.05, max_delay });
    let workers = tokio::time::timeout(4 * LONG, workers.join_all()).await.expect("a call hung");

    // Once no link is left, nothing that was abandoned can still arrive.
    redis.close().await;
    proxy.refuse();
    proxy.cut_all();
    eventually("the server is alone", || std::future::ready(server.clients() == 0)).await;
    let stored = |key: &str| server.call(["INCRBY", key, "0"]).integer();
    let mut total = Tally::default();
    for worker in &workers {
        for (key, tally) in worker.counters() {
            assert!(
                tally.allows(stored(&key)),
                "seed {seed}: {key} is {}: {tally:?}",
                stored(&key)
            );
            total += tally;
        }
        let [left, right] = worker.pair_keys().map(|key| stored(&key));
        assert_eq!(left, right, "seed {seed}: half of a transaction ran");
    }
    let mut watched = Tally::default();
    workers.iter().for_each(|worker| watched += worker.watched);
    assert!(watched.allows(stored(worker::WATCHED)), "seed {seed}: {watched:?}");
    assert!(total.acknowledged > 0 && total.unknown > 0 && total.cancelled > 0, "{total:?}");
    assert!(watched.acknowledged > 0, "{watched:?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_several_threads() {
    run(1, Protocol::Resp3, 1, 65_536).await;
    run(2, Protocol::Resp2, 2, 4).await;
}

#[tokio::test]
async fn on_one_thread() {
    run(3, Protocol::Resp2, 1, 65_536).await;
    run(4, Protocol::Resp3, 1, 4).await;
}
