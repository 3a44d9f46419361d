//! A deadline limits waiting, not work.

use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::future::poll_immediate;
use respire::{Bytes, ErrorKind};
use respire_tests::{Mock, Server};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::yield_now;
use tokio::time::sleep;

use super::{LONG, SHORT, SLACK, direct, fails, patient, proxied};

#[tokio::test]
async fn every_kind_of_call_ends_at_its_deadline() {
    let (_server, proxy, redis) = proxied(|b| b.timeout(SHORT)).await;
    let lease = redis.lease().await.unwrap();
    proxy.pause();
    let start = Instant::now();
    let errors = tokio::join!(
        async { redis.incr("n").await.unwrap_err() },
        async { redis.pipeline([redis.get("n")]).await.unwrap_err() },
        async { redis.multi(redis.incr("n")).await.unwrap_err() },
        async { redis.blpop(["jobs"], SHORT).await.unwrap_err() },
        async { redis.command("NO.SUCH").await.unwrap_err() },
        async { redis.watch(["n"], |tx| async move { tx.ping().await }).await.unwrap_err() },
        async { redis.lease().await.unwrap_err() },
        async { lease.get("n").await.unwrap_err() },
    );
    for error in <[_; 8]>::from(errors) {
        assert!(matches!(error.kind(), ErrorKind::Timeout | ErrorKind::Connection), "{error:?}");
    }
    assert!((SHORT..2 * SHORT + SLACK).contains(&start.elapsed()));
}

#[tokio::test]
async fn a_short_timeout_does_not_condemn_the_link() {
    let (server, proxy, redis) = proxied(|b| b).await;
    server.call(["SET", "b", "B"]);
    proxy.pause();
    let error = fails(redis.incr("a").timeout(SHORT).await, ErrorKind::Timeout, "within 500ms");
    assert!(error.may_have_run());
    proxy.resume();
    assert_eq!(redis.get("b").await.unwrap().unwrap(), "B");
    assert_eq!(proxy.accepted(), 1);
}

#[tokio::test]
async fn a_long_timeout_survives_a_stall_that_ends_other_calls() {
    let (_server, proxy, redis) = proxied(|b| b.timeout(SHORT)).await;
    proxy.pause();
    let pipeline = redis.pipeline([redis.incr("p")]).timeout(LONG);
    let (n, p, ()) = tokio::join!(redis.incr("n").timeout(LONG), pipeline, async {
        assert!(redis.incr("other").await.is_err());
        sleep(2 * SHORT).await;
        proxy.resume();
    });
    assert_eq!((n.unwrap(), p.unwrap()), (1, [1]));
}

#[tokio::test]
async fn the_least_and_the_greatest_timeouts_work() {
    let (server, redis) = direct(|b| b.timeout(Duration::MAX).heartbeat(Duration::MAX)).await;
    let error = fails(redis.incr("n").timeout(Duration::ZERO).await, ErrorKind::Timeout, "sent");
    assert!(!error.may_have_run());
    assert_eq!(redis.incr("n").timeout(Duration::MAX).await.unwrap(), 1);
    assert_eq!(redis.multi(redis.incr("n")).timeout(Duration::MAX).await.unwrap(), 2);
    server.call(["RPUSH", "jobs", "a", "b"]);
    let pops = [(); 2].map(|()| redis.blpop(["jobs"], Duration::MAX));
    assert_eq!(redis.pipeline(pops).await.unwrap().map(|job| job.unwrap().1), ["a", "b"]);
}

#[tokio::test]
async fn a_slow_reply_outlives_the_default_timeout_and_not_the_callers_own() {
    let (server, proxy, redis) = proxied(|b| b.timeout(SHORT)).await;
    server.call(["SETRANGE", "big", "1499999", "x"]);
    server.call(["SETRANGE", "small", "999", "x"]);
    proxy.throttle(1_000_000);
    let start = Instant::now();
    assert_eq!(redis.get("big").await.unwrap().unwrap().len(), 1_500_000);
    let reads: Vec<_> = (0..1500).map(|_| redis.get("small")).collect();
    assert!(redis.pipeline(reads).await.unwrap().iter().all(Option::is_some));
    assert!(start.elapsed() > 4 * SHORT);
    assert_eq!(proxy.accepted(), 1);
    fails(redis.get("big").timeout(SHORT).await.map(drop), ErrorKind::Timeout, "no reply");
}

/// A client cannot see the system's buffers drain, and a Unix socket's are small.
#[tokio::test]
async fn a_slow_upload_outlives_the_default_timeout() {
    let server = Server::start();
    let listener = UnixListener::bind(server.file("slow")).unwrap();
    let mut upstream = UnixStream::connect(server.socket()).await.unwrap();
    tokio::spawn(async move {
        let (mut client, _) = listener.accept().await.unwrap();
        let (mut requests, mut to_client) = client.split();
        let (mut replies, mut to_server) = upstream.split();
        let trickle = async {
            let mut piece = vec![0; 64 * 1024];
            while let Ok(length @ 1..) = requests.read(&mut piece).await {
                to_server.write_all(&piece[..length]).await.unwrap();
                sleep(Duration::from_millis(15)).await;
            }
        };
        tokio::select! { () = trickle => {}, _ = copy(&mut replies, &mut to_client) => {} }
    });
    let url = format!("unix://{}", server.file("slow").display());
    let redis = patient(url).timeout(SHORT).connect().await.unwrap();
    let start = Instant::now();
    redis.set("big", Bytes::from(vec![7; 5 << 20])).await.unwrap();
    let writes: Vec<_> = (0..5000).map(|n| redis.set(n, "x".repeat(1024))).collect();
    redis.pipeline(writes).await.unwrap();
    assert!(start.elapsed() > 4 * SHORT);
    assert_eq!(server.call(["STRLEN", "big"]).integer(), 5 << 20);
}

#[tokio::test]
async fn pushes_do_not_keep_an_unanswered_call_alive() {
    let mock = Mock::start(|mut connection| async move {
        connection.read().await;
        loop {
            connection.write(">1\r\n+news\r\n").await;
            sleep(Duration::from_millis(20)).await;
        }
    });
    let redis = patient(mock.url()).timeout(SHORT).connect().await.unwrap();
    fails(redis.incr("n").await, ErrorKind::Timeout, "no reply");
}

#[tokio::test]
async fn a_reply_that_came_while_the_thread_was_held_up_is_not_late() {
    let (_server, proxy, redis) = proxied(|b| b.timeout(SHORT)).await;
    proxy.pause();
    let mut first = redis.incr("n");
    assert!(poll_immediate(&mut first).await.is_none());
    sleep(Duration::from_millis(20)).await;
    proxy.resume();
    std::thread::sleep(2 * SHORT);
    // From a task, the second call wakes the driver before the runtime looks at the socket.
    let clone = redis.clone();
    let second = tokio::spawn(async move { clone.incr("n").await });
    assert_eq!((first.await.unwrap(), second.await.unwrap().unwrap()), (1, 2));
}

#[tokio::test]
async fn a_task_that_hogs_the_thread_holds_no_call_back() {
    let (_server, redis) = direct(|b| b).await;
    let hog = tokio::spawn(std::future::poll_fn(|cx| {
        std::thread::sleep(Duration::from_millis(11));
        cx.waker().wake_by_ref();
        Poll::<()>::Pending
    }));
    yield_now().await;
    assert_eq!(tokio::time::timeout(LONG, redis.incr("n")).await.unwrap().unwrap(), 1);
    hog.abort();
}
