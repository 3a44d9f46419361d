use std::time::Instant;

use respire::{Client, ErrorKind};
use respire_recipes::Lock;
use respire_tests::{Server, eventually};

use super::lock::KEY;
use super::{ms, until_gone};
use crate::failures::{LONG, SLACK, direct, fails, patient, proxied};
use crate::runners::on_every_topology;

const QUEUE: &str = "respire:lock:v1:{job}:queue";

async fn until_waiting(redis: &Client, count: u64) {
    let waiting = || redis.zcard(QUEUE).decode::<u64>();
    eventually("they wait", || async { waiting().await.unwrap() == count }).await;
}

#[test]
fn waiters_are_served_in_order() {
    on_every_topology(|redis| async move {
        let lock = Lock::new(&redis, "job");
        let holder = lock.try_acquire().await.unwrap().unwrap();
        let mut waiters = Vec::new();
        for count in 1..=5 {
            let lock = lock.clone();
            waiters.push(tokio::spawn(async move { lock.acquire(LONG).await.unwrap().unwrap() }));
            until_waiting(&redis, count).await;
        }
        let mut holder = holder;
        for waiter in waiters {
            holder.release().await.unwrap();
            assert!(lock.try_acquire().await.unwrap().is_none(), "it jumped the queue");
            holder = waiter.await.unwrap();
        }
    });
}

#[tokio::test]
async fn a_waiter_asks_seldom_and_leaves_when_its_time_is_up() {
    let (server, redis) = direct(|builder| builder).await;
    let lock = Lock::new(&redis, "job");
    let holder = lock.try_acquire().await.unwrap().unwrap();
    let (before, start) = (server.calls("evalsha"), Instant::now());
    assert!(lock.acquire(ms(1000)).await.unwrap().is_none());
    assert!((ms(1000)..ms(1000) + SLACK).contains(&start.elapsed()));
    assert!(server.calls("evalsha") - before <= 6);
    holder.release().await.unwrap();
    assert!(lock.try_acquire().await.unwrap().is_some());
}

#[tokio::test]
async fn a_release_announces_the_first_waiter_who_is_still_there() {
    let (server, redis) = direct(|builder| builder).await;
    let holder = Lock::new(&redis, "job").try_acquire().await.unwrap().unwrap();
    server.call(["ZADD", QUEUE, "1", "crashed", "2", "first", "3", "second"]);
    let (places, far) = (format!("{KEY}:places"), "9000000000000");
    server.call(["HSET", &places, "crashed", "1", "first", far, "second", far]);
    let mut turn = redis.subscribe([format!("{KEY}:turn:first")]).await.unwrap();
    holder.release().await.unwrap();
    assert!(tokio::time::timeout(LONG, turn.next()).await.unwrap().is_some());
    assert_eq!(server.calls("publish"), 1);
}

#[tokio::test]
async fn a_cancelled_waiter_leaves_and_the_next_outlasts_a_crashed_holder() {
    let (server, redis) = direct(|builder| builder).await;
    server.call(["SET", KEY, "crashed 1"]);
    let lock = Lock::new(&redis, "job");
    tokio::select! {
        _ = lock.acquire(LONG) => panic!("the lock is held"),
        () = until_waiting(&redis, 1) => {}
    }
    until_gone(&redis, QUEUE).await;
    server.call(["PEXPIRE", KEY, "200"]);
    assert!(lock.acquire(LONG).await.unwrap().is_some());
}

#[tokio::test]
async fn a_user_without_channels_can_wait() {
    let server = Server::builder().user("app", "secret", "~* resetchannels +@all").start();
    let url = format!("redis://app:secret@{}", server.address());
    let redis = patient(url).connect().await.unwrap();
    let lock = Lock::new(&redis, "job");
    let holder = lock.try_acquire().await.unwrap().unwrap();
    let (waited, released) = tokio::join!(lock.acquire(LONG), async {
        until_waiting(&redis, 1).await;
        holder.release().await
    });
    assert!(released.unwrap() && waited.unwrap().is_some());
}

#[tokio::test]
async fn the_limit_holds_when_the_server_is_silent() {
    let (_server, proxy, redis) = proxied(|builder| builder).await;
    proxy.pause();
    fails(Lock::new(&redis, "job").acquire(ms(100)).await, ErrorKind::Timeout, "within 1.1s");
}
