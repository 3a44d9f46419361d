//! `watch_pipelined` commits only under a WATCH that took effect.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use respire::{Client, Error, ErrorKind};
use respire_tests::{Server, eventually};
use tokio::task::JoinSet;

use super::watch::add_one;
use crate::failures::{direct, fails, patient, proxied};
use crate::runners::on_every_topology;
use crate::topologies::small_cluster;

async fn count(redis: &Client) -> respire::Result<i64> {
    redis.watch_pipelined(["n"], |tx| async move { add_one(&tx).await }).await
}

#[test]
fn fifty_tasks_on_one_key_all_commit() {
    on_every_topology(|redis| async move {
        let tasks = (0..50).map(|_| redis.clone()).map(|redis| async move { count(&redis).await });
        let counts = JoinSet::from_iter(tasks).join_all().await;
        let mut counts: Vec<_> = counts.into_iter().map(Result::unwrap).collect();
        counts.sort_unstable();
        assert!(counts.into_iter().eq(1..=50));
    });
}

#[tokio::test]
async fn the_first_read_is_sent_before_watch_is_answered() {
    let (server, proxy, redis) = proxied(|b| b).await;
    count(&redis).await.unwrap();
    proxy.pause();
    let proxy = &proxy;
    let added = redis.watch_pipelined(["n"], |tx| async move {
        proxy.resume();
        add_one(&tx).await
    });
    assert_eq!((added.await.unwrap(), server.calls("watch")), (2, 2));
}

#[tokio::test]
async fn nothing_commits_if_watch_is_refused() {
    let server = Server::builder().user("app", "secret", "~* +@all -watch").start();
    let redis = patient(server.url()).username("app").password("secret").connect().await.unwrap();
    fails(count(&redis).await, ErrorKind::Server, "NOPERM");
    let blind = redis.watch_pipelined(["n"], |tx| async move { tx.multi(tx.incr("n")).await });
    fails(blind.await, ErrorKind::Server, "NOPERM");
    assert_eq!(redis.get("n").await.unwrap(), None);
}

#[tokio::test]
async fn a_lost_watch_runs_the_closure_again() {
    let (_server, proxy, redis) = proxied(|b| b).await;
    count(&redis).await.unwrap();
    proxy.swallow_reply_to("WATCH");
    let runs = &AtomicU32::new(0);
    let blind = redis.watch_pipelined(["n"], |tx| async move {
        runs.fetch_add(1, Relaxed);
        tx.multi(tx.incr("n")).await
    });
    assert_eq!((blind.await.unwrap(), runs.load(Relaxed)), (2, 2));
}

#[tokio::test]
async fn a_closure_that_sends_nothing_leaves_no_watch_behind() {
    let (server, redis) = direct(|b| b).await;
    redis.watch_pipelined(["other"], |_| async { Ok::<_, Error>(()) }).await.unwrap();
    redis.set("other", 1).await.unwrap();
    assert_eq!(count(&redis).await.unwrap(), 1);
    assert_eq!((server.calls("unwatch"), server.calls("get")), (1, 1));

    let no_keys = redis.watch_pipelined([""; 0], |_| async { Ok::<_, Error>(()) });
    fails(no_keys.await, ErrorKind::Usage, "no key to watch");
}

#[tokio::test(flavor = "multi_thread")]
async fn it_follows_a_key_that_is_moving_and_one_that_has_moved() {
    let (cluster, redis) = small_cluster().await;
    assert_eq!(count(&redis).await.unwrap(), 1);
    let slot = cluster.slot("n");
    let step = cluster.begin_move(slot, cluster.other_primary(slot));
    step.move_key("n");
    assert_eq!(count(&redis).await.unwrap(), 2);
    step.finish();
    assert_eq!(count(&redis).await.unwrap(), 3);

    let apart = redis.watch_pipelined(["a", "b"], |_| async { Ok::<_, Error>(()) });
    fails(apart.await, ErrorKind::Usage, "hash tag");
}

#[tokio::test]
async fn a_transaction_that_outlives_its_closure_is_still_watched() {
    let (server, redis) = direct(|b| b).await;
    let (server, client) = (&server, &redis);
    let begun = redis.watch_pipelined(["n"], |tx| async move {
        let mut commit = Box::pin(async move { tx.multi(tx.incr("n")).await });
        assert!((&mut commit).now_or_never().is_none());
        let answered = || async { server.calls("watch") == 1 && client.stats().in_flight == 0 };
        eventually("WATCH is answered", answered).await;
        Ok::<_, Error>([commit])
    });
    let [commit] = begun.await.unwrap();
    redis.set("n", 10).await.unwrap();
    fails(commit.await, ErrorKind::Conflict, "a watched key changed");
}
