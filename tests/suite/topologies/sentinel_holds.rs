//! A failover away from a primary that is alive, and would acknowledge writes that are then lost.

use std::time::{Duration, Instant};

use respire::{Client, ErrorKind};
use respire_tests::{SentinelSet, Server, eventually};

use super::load::Load;
use super::until_on;

/// No node counts as down for as long as a test runs.
fn start() -> SentinelSet {
    SentinelSet::builder().down_after(Duration::from_secs(60)).start()
}

async fn connect(set: &SentinelSet) -> Client {
    Client::builder(set.url()).timeout(Duration::from_secs(20)).connect().await.unwrap()
}

async fn until_listening(set: &SentinelSet) {
    let is_heard = |sentinel: &Server| sentinel.call(["CLIENT", "LIST"]).text().contains("flags=P");
    eventually("the client listens", || async { set.sentinels().iter().all(is_heard) }).await;
}

/// Begins a failover that gets no further than the choice of a replica, since that is frozen.
fn begin_stuck_failover(set: &SentinelSet, timeout: Duration) {
    let millis = timeout.as_millis().to_string();
    set.sentinels()[0].call(["SENTINEL", "SET", SentinelSet::NAME, "failover-timeout", &millis]);
    set.nodes()[1].freeze();
    set.begin_failover();
}

async fn until_held(redis: &Client) {
    eventually("writes are held", || async {
        let Err(error) = redis.incr("probe").timeout(Duration::from_millis(50)).await else {
            return false;
        };
        let is_held = error.message().contains("failover");
        assert!(!is_held || (error.kind(), error.may_have_run()) == (ErrorKind::Timeout, false));
        is_held
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_manual_failover_loses_no_write_and_fails_no_call() {
    let set = start();
    let redis = connect(&set).await;
    until_listening(&set).await;
    let load = Load::start(&redis, (0..5).map(|n| format!("count:{n}")));
    eventually("the replica follows", || async { set.nodes()[1].calls("incrby") > 5 }).await;
    let new = set.fail_over();
    until_on(&redis, new).await;
    load.assert_exact(&redis).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_starts_during_a_failover_writes_to_the_new_primary() {
    let set = start();
    let heir = &set.nodes()[1];
    set.begin_failover();
    eventually("the replica is promoted", || async { heir.is_primary() }).await;
    // Only the leader knows, and on a busy machine it might not be among the first to answer.
    let url = format!("redis+sentinel://{}/{}", set.sentinels()[0].address(), SentinelSet::NAME);
    let redis = Client::builder(url).timeout(Duration::from_secs(20)).connect().await.unwrap();
    redis.set("a", 1).await.unwrap();
    assert_eq!(heir.call(["GET", "a"]).text(), "1");
}

#[tokio::test(flavor = "multi_thread")]
async fn reads_go_on_while_writes_are_held_and_writes_resume_when_the_failover_is_given_up() {
    let set = start();
    let redis = connect(&set).await;
    redis.set("a", 1).await.unwrap();
    until_listening(&set).await;
    let began = Instant::now();
    begin_stuck_failover(&set, Duration::from_secs(2));
    until_held(&redis).await;

    let (read, written) =
        tokio::join!(async { (redis.get("a").await.unwrap(), began.elapsed()) }, async {
            (redis.incr("a").await.unwrap(), began.elapsed())
        },);
    assert_eq!((read.0.as_deref(), written.0), (Some("1"), 2));
    assert!(read.1 < written.1 && written.1 < Duration::from_millis(4_900), "{written:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn writes_resume_when_the_sentinel_that_led_the_failover_dies() {
    let set = start();
    let redis = connect(&set).await;
    until_listening(&set).await;
    begin_stuck_failover(&set, Duration::from_secs(60));
    until_held(&redis).await;
    set.sentinels()[0].kill();
    assert_eq!(redis.incr("a").await.unwrap(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stuck_leader_that_is_known_by_two_names_is_waited_for_once() {
    let set = start();
    let port = set.sentinels()[0].port();
    let url = format!("redis+sentinel://localhost:{port},127.0.0.1:{port}/{}", SentinelSet::NAME);
    let redis = Client::builder(url).timeout(Duration::from_secs(20)).connect().await.unwrap();
    until_listening(&set).await;
    begin_stuck_failover(&set, Duration::from_secs(60));
    until_held(&redis).await;
    assert_eq!(redis.incr("a").await.unwrap(), 1);
}
