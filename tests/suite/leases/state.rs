//! A connection's state belongs to its lease, and ends with it.

use std::future::{poll_fn, ready};
use std::pin::pin;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::join;
use respire::{Client, ErrorKind, Value};
use respire_tests::eventually;
use tokio::task::consume_budget;

use crate::failures::{SHORT, direct, fails, proxied};
use crate::runners::on_every_topology;

async fn link_id(redis: &Client) -> u64 {
    redis.command("CLIENT").arg("ID").decode().await.unwrap()
}

#[test]
fn commands_that_would_change_a_shared_link_are_refused() {
    on_every_topology(|redis| async move {
        for (line, instead) in [
            ("SELECT 1", "URL"),
            ("multi", "`multi`"),
            ("EXEC", "`multi`"),
            ("Watch k", "`watch`"),
            ("SUBSCRIBE news", "`subscribe`"),
            ("psubscribe *", "`psubscribe`"),
            ("client reply off", "`pipeline`"),
            ("MONITOR", "`monitor`"),
            ("RESET", "`lease`"),
            ("HELLO 2", "`Builder`"),
            ("AUTH secret", "`Builder`"),
            ("QUIT", "`close`"),
        ] {
            let mut words = line.split(' ');
            let (name, arguments) = (words.next().unwrap(), words.collect::<Vec<_>>());
            let call = || redis.command(name).args(&arguments);
            fails(call().await, ErrorKind::Usage, instead);
            fails(redis.pipeline((redis.incr("n"), call())).await, ErrorKind::Usage, instead);
            fails(redis.multi((redis.incr("n"), call())).await, ErrorKind::Usage, "");
        }
        assert_eq!(redis.incr("n").await.unwrap(), 1);
    });
}

#[tokio::test]
async fn a_clean_link_is_reused_and_a_changed_one_is_not() {
    let (_server, redis) = direct(|b| b.pool_max_open(1)).await;
    let mut lease = redis.lease().await.unwrap();
    let mut id = link_id(&lease).await;
    lease.multi(lease.set("db", 0)).await.unwrap();
    drop(lease);
    lease = redis.lease().await.unwrap();
    assert_eq!(link_id(&lease).await, id);

    for line in ["SELECT 1", "MULTI", "WATCH db", "HELLO 2", "RESET", "CLIENT TRACKING on"] {
        let words: Vec<_> = line.split(' ').collect();
        lease.command(words[0]).args(&words[1..]).await.unwrap();
        drop(lease);
        lease = redis.lease().await.unwrap();
        assert_ne!(std::mem::replace(&mut id, link_id(&lease).await), id, "{line}");
        assert_eq!(lease.get("db").await.unwrap().unwrap(), "0");
    }
    lease.close();
    assert_ne!(link_id(&redis.lease().await.unwrap()).await, id);
}

#[tokio::test]
async fn a_lease_keeps_its_state_to_itself() {
    let (_server, redis) = direct(|b| b).await;
    let lease = redis.lease().await.unwrap();
    lease.command("SELECT").arg(2).await.unwrap();
    lease.set("k", "v").await.unwrap();
    assert_eq!(redis.get("k").await.unwrap(), None);
    fails(lease.command("SUBSCRIBE").arg("news").await, ErrorKind::Usage, "`subscribe`");

    lease.command("MULTI").await.unwrap();
    lease.command("GET").arg("k").await.unwrap();
    fails(lease.get("k").await, ErrorKind::Usage, "raw MULTI");
    assert_eq!(lease.command("EXEC").decode::<Vec<String>>().await.unwrap(), ["v", "v"]);
}

#[tokio::test]
async fn a_lease_that_lost_its_link_stays_broken() {
    let (server, proxy, redis) = proxied(|b| b).await;
    let lease = redis.lease().await.unwrap();
    lease.command("SELECT").arg(2).await.unwrap();
    proxy.swallow_reply_to("GET");
    fails(lease.get("k").await, ErrorKind::Connection, "closed");
    assert!(!fails(lease.incr("n").await, ErrorKind::Connection, "INCR").may_have_run());
    assert!(!fails(lease.multi(lease.incr("n")).await, ErrorKind::Connection, "").may_have_run());
    assert_eq!((server.calls("get"), server.calls("incr")), (1, 0));
}

#[tokio::test]
async fn a_link_that_still_owes_a_reply_is_not_reused() {
    let (server, proxy, redis) = proxied(|b| b.pool_max_open(1)).await;
    let lease = redis.lease().await.unwrap();
    let id = link_id(&lease).await;
    proxy.pause();
    fails(lease.get("k").timeout(SHORT).await, ErrorKind::Timeout, "no reply");
    drop(lease);
    proxy.resume();
    let lease = redis.lease().await.unwrap();
    assert_ne!(link_id(&lease).await, id);
    assert_eq!(lease.command("ECHO").arg("x").await.unwrap(), Value::Bulk("x".into()));
    eventually("the old link is closed", || ready(server.clients() == 2)).await;
}

#[tokio::test]
async fn a_call_does_not_overtake_an_earlier_one_that_has_had_to_yield() {
    let (_server, redis) = direct(|b| b).await;
    redis.set("db", 0).await.unwrap();
    let lease = redis.lease().await.unwrap();
    let (mut select, mut get) = (lease.command("SELECT").arg(1), lease.get("db"));
    poll_fn(|cx| {
        // With the task's budget spent, every lock of tokio's makes its caller yield.
        while pin!(consume_budget()).poll(cx).is_ready() {}
        assert!(select.poll_unpin(cx).is_pending() && get.poll_unpin(cx).is_pending());
        Poll::Ready(())
    })
    .await;
    let (selected, value) = join(select, get).await;
    selected.unwrap();
    assert_eq!(value.unwrap(), None);
}

#[tokio::test]
async fn a_write_that_was_sent_before_its_lease_closed_may_have_run() {
    let (server, redis) = direct(|b| b).await;
    let lease = redis.lease().await.unwrap();
    let handle = Client::clone(&lease);
    server.call(["CLIENT", "PAUSE", "60000", "WRITE"]);
    let has_arrived = || server.call(["INFO", "clients"]).text().contains("blocked_clients:1");
    let close = async {
        eventually("it has arrived", || async { has_arrived() }).await;
        lease.close();
    };
    let (result, ()) = join(handle.incr("n"), close).await;
    assert!(fails(result, ErrorKind::Closed, "closed").may_have_run());
}
