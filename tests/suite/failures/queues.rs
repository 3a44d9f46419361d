//! A link's queue is bounded, fair, and forgets what was abandoned.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::{join_all, poll_immediate};
use respire::{Builder, Bytes, ErrorKind};
use tokio::task::{JoinSet, yield_now};
use tokio::time::sleep;

use super::{LONG, SHORT, SLACK, direct, fails, proxied};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn callers_wait_for_room_and_all_finish() {
    let limits: [fn(Builder) -> Builder; 3] =
        [|b| b.max_in_flight(1), |b| b.max_queued_bytes(1), |b| b.max_in_flight(3).links(2)];
    for limit in limits {
        let (server, redis) = direct(limit).await;
        let mut tasks = JoinSet::new();
        for task in 0..40 {
            let redis = redis.clone();
            tasks.spawn(async move {
                for round in 0..5 {
                    redis.incr("total").await.unwrap();
                    let counts = redis.pipeline([(); 4].map(|()| redis.incr(task))).await.unwrap();
                    assert_eq!(counts, [1, 2, 3, 4].map(|n| 4 * round + n));
                }
            });
        }
        tasks.join_all().await;
        assert_eq!(server.call(["GET", "total"]).text(), "200");
    }
}

#[tokio::test]
async fn a_caller_that_waits_for_room_is_not_overtaken() {
    let (_server, redis) = direct(|b| b.max_in_flight(1)).await;
    let stop = Arc::new(AtomicBool::new(false));
    let (clone, stopped) = (redis.clone(), stop.clone());
    let eager = tokio::spawn(async move {
        while !stopped.load(Relaxed) {
            clone.incr("n").await.unwrap();
        }
    });
    sleep(Duration::from_millis(20)).await;
    let mut before = redis.incr("n").timeout(SLACK).await.unwrap();
    for _ in 0..20 {
        let after = redis.incr("n").timeout(SLACK).await.unwrap();
        assert!(after - before <= 3, "{before} then {after}");
        before = after;
    }
    stop.store(true, Relaxed);
    eager.await.unwrap();
}

#[tokio::test]
async fn a_waiting_call_that_is_not_polled_holds_nobody_up() {
    let (_server, redis) = direct(|b| b.max_in_flight(1)).await;
    let mut neglected = [(); 3].map(|()| redis.incr("n"));
    for call in &mut neglected {
        assert!(poll_immediate(call).await.is_none());
    }
    let later = join_all([(); 2].map(|()| redis.incr("n").timeout(SLACK))).await;
    let counts = join_all(neglected).await.into_iter().chain(later).map(Result::unwrap);
    assert_eq!(counts.collect::<Vec<_>>(), [1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn a_call_that_gives_up_waiting_for_room_is_never_sent() {
    let (server, proxy, redis) = proxied(|b| b.max_in_flight(1)).await;
    proxy.pause();
    let mut first = redis.ping();
    assert!(poll_immediate(&mut first).await.is_none());
    let late = redis.incr("n").timeout(SHORT).await;
    assert!(!fails(late, ErrorKind::Timeout, "could not be sent within 500ms").may_have_run());
    assert!(poll_immediate(redis.incr("n")).await.is_none());
    proxy.resume();
    first.await.unwrap();
    redis.ping().await.unwrap();
    assert_eq!(server.calls("incr"), 0);
}

#[tokio::test]
async fn calls_that_wait_for_room_move_to_the_next_link() {
    let (_server, proxy, redis) = proxied(|b| b.max_in_flight(1)).await;
    proxy.silence();
    let (sent, waiting, ()) = tokio::join!(biased; redis.incr("lost"), redis.incr("n"), async {
        sleep(Duration::from_millis(50)).await;
        proxy.cut_all();
    });
    assert!(sent.unwrap_err().may_have_run());
    assert_eq!(waiting.unwrap(), 1);
}

#[tokio::test]
async fn calls_abandoned_behind_a_frozen_server_are_never_sent() {
    let (server, redis) = direct(|b| b.timeout(10 * LONG)).await;
    server.freeze();
    // More than the system's buffers take, so nothing behind it is written.
    let mut plug = redis.set("plug", Bytes::from(vec![0; 32 << 20]));
    assert!(poll_immediate(&mut plug).await.is_none());
    for _ in 0..200 {
        let mut calls: Vec<_> = (0..1000).map(|_| redis.incr("n")).collect();
        for call in &mut calls {
            assert!(poll_immediate(call).await.is_none());
        }
        yield_now().await;
    }
    let expired = redis.multi(redis.incr("n")).timeout(Duration::from_millis(50)).await;
    assert!(!fails(expired, ErrorKind::Timeout, "could not be sent").may_have_run());
    server.thaw();
    plug.await.unwrap();
    assert_eq!(redis.incr("n").await.unwrap(), 1);
}

#[test]
fn threads_spread_over_the_links_and_each_link_is_replaced() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (server, redis) = runtime.block_on(direct(|b| b.links(3)));
    let ids = || {
        let id = || runtime.block_on(redis.command("CLIENT").arg("ID").decode::<u64>()).unwrap();
        let on_a_new_thread = |_| std::thread::scope(|scope| scope.spawn(id).join().unwrap());
        (0..60).map(on_a_new_thread).collect::<std::collections::HashSet<_>>()
    };
    let before = ids();
    server.call(["CLIENT", "KILL", "TYPE", "normal"]);
    std::thread::sleep(Duration::from_millis(50));
    let after = ids();
    assert_eq!((before.len(), after.len()), (3, 3));
    assert!(before.is_disjoint(&after));
}
