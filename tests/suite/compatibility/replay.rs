//! Runs the resp-compatibility suite through raw calls. Its replies are in RESP2's shapes.

use std::collections::BTreeMap;

use respire::{Client, ErrorKind};
use respire_tests::{Cluster, Release, Server, eventually};

use super::case::Case;
use super::{data, report};

const CASES: &str = "resp-compatibility/cts.json";

#[tokio::test]
async fn standalone_cases_pass() {
    let Some(cases) = data(CASES) else { return };
    let server = Server::start();
    replay(cases, "standalone", &server.url()).await;
}

#[tokio::test]
async fn cluster_cases_pass() {
    let Some(cases) = data(CASES) else { return };
    let cluster = Cluster::builder().node_timeout(std::time::Duration::from_secs(120)).start();
    replay(cases, "cluster", &cluster.url()).await;
}

async fn replay(cases: Vec<Case>, topology: &str, url: &str) {
    let redis = Client::connect(format!("{url}?protocol=2&timeout=30s")).await.unwrap();
    let release = Release::installed();
    let mut left_out = BTreeMap::<_, Vec<_>>::new();
    let (mut passed, mut failures) = (0, Vec::new());
    for case in cases.iter().filter(|case| case.tags.as_ref().is_none_or(|tag| tag == topology)) {
        if let Some(reason) = why_not(case, release) {
            left_out.entry(reason).or_default().push(case.name.as_str());
            continue;
        }
        redis.flushall().await.unwrap();
        if release.version >= (7, 0) {
            redis.command("FUNCTION FLUSH").await.unwrap();
        }
        match run(&redis, case).await {
            Ok(()) => passed += 1,
            Err(failure) => failures.push(format!("{}: {failure}", case.name)),
        }
    }
    report(&format!(
        "resp-compatibility, {release}, {topology}: {passed} passed, {} failed",
        failures.len()
    ));
    for (reason, names) in left_out {
        report(&format!("  {} not applicable: {reason}", names.len()));
        println!("{reason}: {}", names.join("; "));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(passed > 200);
}

fn why_not(case: &Case, release: Release) -> Option<String> {
    let (major, minor) = case.since();
    if case.skipped {
        Some("the suite itself skips it".to_owned())
    } else {
        (case.since() > release.version).then(|| format!("needs Redis {major}.{minor}"))
    }
}

async fn run(redis: &Client, case: &Case) -> Result<(), String> {
    let lines = case.lines();
    let name = |line: &[Vec<u8>]| String::from_utf8_lossy(&line[0]).to_lowercase();
    if name(&lines[0]).ends_with("subscribe") {
        subscribe(redis, &name(&lines[0]), &lines[0][1..]).await;
        return Ok(());
    }
    let stateful = lines.iter().any(|line| matches!(&*name(line), "multi" | "watch"));
    let lease = if stateful { Some(redis.lease().await.unwrap()) } else { None };
    let redis = lease.as_deref().unwrap_or(redis);
    for (line, expected) in lines.iter().zip(&case.result) {
        let reply = redis.command(name(line)).args(&line[1..]).await;
        if !reply.as_ref().is_ok_and(|reply| case.accepts(reply, expected)) {
            return Err(format!("{} gave {reply:?}, not {expected}", name(line)));
        }
    }
    Ok(())
}

/// A subscription keeps its confirmations to itself, so these cases are judged by the server's
/// count of subscribers: one while the handle lives, and none after.
async fn subscribe(redis: &Client, name: &str, topics: &[Vec<u8>]) {
    let refusal = redis.command(name).args(topics).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Usage);
    let (subscription, field) = match name {
        "psubscribe" | "punsubscribe" => (redis.psubscribe(topics).await, "pubsub_patterns"),
        "ssubscribe" | "sunsubscribe" => (redis.ssubscribe(topics).await, "pubsubshard_channels"),
        _ => (redis.subscribe(topics).await, "pubsub_channels"),
    };
    let subscription = subscription.unwrap();
    let count = || async {
        let mut count = 0;
        for node in redis.nodes().await.unwrap() {
            count += node.info().await.unwrap().decode::<usize>(field).unwrap().unwrap();
        }
        count
    };
    assert_eq!(count().await, topics.len(), "{name}");
    drop(subscription);
    eventually("the subscription to end", || async { count().await == 0 }).await;
}
