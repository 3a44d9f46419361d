//! Workers and links that are killed at random.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use respire_tests::{Cluster, SentinelSet, Server};
use tokio::runtime::{Builder, Runtime};

use super::*;

const WORKERS: usize = 3;

/// A worker with a runtime of its own. Dropping that ends it as a crash would, without a word.
fn launch(url: &str, name: String, handled: &Arc<[AtomicU32]>, protocol: u8) -> Runtime {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let redis = Client::builder(format!("{url}?protocol={protocol}")).lazy().unwrap();
    let handled = handled.clone();
    runtime.spawn(async move {
        let worker = loop {
            let worker = builder(&redis).consumer(&name).claim_after(Duration::from_millis(500));
            // The same entries could be hit any number of times.
            match worker.max_deliveries(u64::MAX).start().await {
                Ok(worker) => break worker,
                Err(_) => tokio::time::sleep(SHORT).await,
            }
        };
        let handled = &handled;
        let run = worker.run(16, std::future::pending::<()>(), |job| async move {
            let n: usize = job.fields.get("n").unwrap().parse().unwrap();
            // Leaves a moment in which to die with the work undone.
            tokio::task::yield_now().await;
            handled[n].fetch_add(1, Relaxed);
            Ok::<_, String>(())
        });
        let error = run.await.unwrap_err();
        handled[handled.len() - 1].fetch_add(1, Relaxed);
        eprintln!("a worker gave up: {error}");
    });
    runtime
}

fn survive(url: &str, primary: &Server, entries: usize, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    Runtime::new().unwrap().block_on(async {
        let redis = Client::connect(format!("{url}?timeout=60s")).await.unwrap();
        add(&redis, 0..entries).await;
        redis.xgroup_create(STREAM, GROUP, StreamId::MIN).await.unwrap();
    });
    // The last counter is of workers that ended with an error.
    let handled: Arc<[AtomicU32]> = (0..=entries).map(|_| AtomicU32::new(0)).collect();
    let count = || handled[..entries].iter().filter(|times| times.load(Relaxed) > 0).count();
    let mut workers: Vec<_> =
        (0..WORKERS).map(|n| launch(url, format!("w{n}"), &handled, 3)).collect();

    let started = Instant::now();
    let wait_for = |goal: &dyn Fn() -> bool| {
        while !goal() {
            assert!(started.elapsed() < Duration::from_secs(240), "stuck at {}", count());
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    // Faults go by progress, so that a slow machine gets as many as a fast one.
    for fault in 1..40 {
        wait_for(&|| count() >= fault * entries / 40);
        if random.bool() {
            primary.call(["CLIENT", "KILL", "TYPE", "normal"]);
            continue;
        }
        let victim = random.usize(..WORKERS);
        drop(workers.remove(victim));
        let name = if random.bool() { format!("w{victim}") } else { format!("new{fault}") };
        workers.insert(victim, launch(url, name, &handled, random.u8(2..=3)));
    }
    wait_for(&|| count() == entries);
    wait_for(&|| primary.call(["XPENDING", STREAM, GROUP]).list()[0].integer() == 0);
    assert_eq!(handled[entries].load(Relaxed), 0, "workers gave up");
    assert_eq!(primary.call(["XLEN", DEAD]).integer(), 0);
}

#[test]
fn every_entry_is_handled_on_one_server() {
    let server = Server::start();
    survive(&server.url(), &server, 100_000, 1);
}

#[test]
fn every_entry_is_handled_on_a_cluster() {
    let cluster = Cluster::builder().replicas(0).node_timeout(NEVER).start();
    survive(&cluster.url(), cluster.owner(cluster.slot(STREAM)), 10_000, 2);
}

#[test]
fn every_entry_is_handled_behind_sentinel() {
    let set = SentinelSet::builder().down_after(NEVER).start();
    survive(&set.url(), set.primary(), 10_000, 3);
}
