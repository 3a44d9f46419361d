//! The hub over several nodes, and with credentials that expire. Time is simulated.

mod nodes;

use std::time::Duration;

use respire_pubsub::{ErrorKind, Event, Kind, Protocol, Subscription};
use tokio::time::timeout;

use crate::nodes::{DEAD, Peer, Rig};

/// Everything that is ready: payloads, and the causes of gaps.
async fn events(subscription: &mut Subscription) -> Vec<String> {
    let mut seen = Vec::new();
    while let Ok(Some(event)) = timeout(Duration::from_millis(5), subscription.next()).await {
        seen.push(match event {
            Event::Message(message) => message.decode().unwrap(),
            Event::Gap(gap) => format!("{:?}", gap.cause()),
        });
    }
    seen
}

async fn subscribe(rig: &mut Rig, kind: Kind, names: &str) -> (Subscription, Peer) {
    let (hub, request) = (rig.hub.clone(), format!("{} {names}", kind.command()));
    let (subscription, peer) =
        tokio::join!(hub.subscribe(kind, names.split(' ')), rig.accept(&request));
    (subscription.unwrap(), peer)
}

#[tokio::test(start_paused = true)]
async fn a_shard_channel_follows_its_slot() {
    let mut rig = Rig::new(&[1, 2], None);
    let (mut orders, mut old) = subscribe(&mut rig, Kind::Shard, "a").await;
    old.push("smessage a before").await;
    old.push("sunsubscribe a 0").await;
    assert_eq!(old.read().await, "SSUBSCRIBE a");
    old.line("-MOVED 97 two:1").await;
    assert_eq!(events(&mut orders).await, ["before"], "no gap until it works again");
    assert!(rig.reported("Evicted") && rig.reported("MOVED 97 two:1"));

    rig.layout.send_replace(vec![2, 1]);
    let mut new = rig.accept("SSUBSCRIBE a").await;
    new.push("smessage a after").await;
    assert_eq!((new.node, events(&mut orders).await), (2, vec!["Moved".into(), "after".into()]));
    assert_eq!(old.read().await, "", "an unused connection is closed");
}

#[tokio::test(start_paused = true)]
async fn slots_never_share_a_command() {
    let mut rig = Rig::new(&[1], None);
    let hub = rig.hub.clone();
    let serve = async {
        let mut peer = rig.accept("SSUBSCRIBE a1 a2").await;
        peer.confirm("SSUBSCRIBE b1").await;
        peer
    };
    let (subscription, _peer) = tokio::join!(hub.subscribe(Kind::Shard, ["a1", "b1", "a2"]), serve);
    assert_eq!(subscription.unwrap().topics().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_channel_stays_while_its_node_is_listed() {
    let mut rig = Rig::new(&[1], None);
    let (mut news, mut old) = subscribe(&mut rig, Kind::Channel, "a").await;
    rig.layout.send_replace(vec![4, 3, 2, 1]);
    assert!(events(&mut news).await.is_empty() && rig.dialled.is_empty());

    rig.layout.send_replace(vec![2]);
    let mut new = rig.accept("SUBSCRIBE a").await;
    old.push("message a twice").await;
    old.confirm("UNSUBSCRIBE a").await;
    new.push("message a twice").await;
    assert_eq!(events(&mut news).await, ["Moved", "twice"]);
}

#[tokio::test(start_paused = true)]
async fn a_channel_leaves_a_node_that_cannot_be_reached() {
    let mut rig = Rig::new(&[DEAD], None);
    let error = rig.hub.subscribe(Kind::Channel, ["a"]).await.unwrap_err();
    assert_eq!(error.to_string(), "channel \"a\" on 99: connection refused");
    assert_eq!((error.kind(), error.node()), (ErrorKind::Connection, Some(&DEAD)));

    for _ in 0..10 {
        rig = Rig::new(&[DEAD, 1], None);
        assert_eq!(subscribe(&mut rig, Kind::Channel, "a").await.1.node, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_topic_on_every_node_follows_them_as_they_come_and_go() {
    let mut rig = Rig::new(&[1], None);
    let (mut keys, mut first) = subscribe(&mut rig, Kind::Pattern, "*").await;
    rig.layout.send_replace(vec![1, 2]);
    let mut second = rig.accept("PSUBSCRIBE *").await;
    second.push("pmessage * k two").await;
    assert_eq!(events(&mut keys).await, ["Moved", "two"]);
    first.push("pmessage * k one").await;
    assert_eq!(events(&mut keys).await, ["one"]);

    rig.layout.send_replace(vec![2]);
    first.confirm("PUNSUBSCRIBE *").await;
    assert_eq!(events(&mut keys).await, ["Moved"]);
}

#[tokio::test(start_paused = true)]
async fn a_topic_with_no_node_waits_for_one() {
    let mut rig = Rig::new(&[], None);
    let error = rig.hub.subscribe(Kind::Channel, ["a"]).await.unwrap_err();
    assert_eq!(error.message(), "no server is known to serve it");
    assert!(rig.reported("Unplaced"));

    let layout = rig.layout.clone();
    let discover = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        layout.send_replace(vec![1]);
    };
    let ((mut news, _peer), _) = tokio::join!(subscribe(&mut rig, Kind::Channel, "a"), discover);
    assert!(events(&mut news).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn one_gap_follows_the_last_confirmation_unless_a_message_comes_first() {
    let mut rig = Rig::new(&[1], None);
    let (mut news, peer) = subscribe(&mut rig, Kind::Channel, "a b c").await;
    drop(peer);
    let mut peer = rig.dialled.recv().await.unwrap();
    assert_eq!(peer.read().await, "SUBSCRIBE a b c");
    peer.push("subscribe a 1").await;
    peer.push("subscribe b 2").await;
    assert!(events(&mut news).await.is_empty() && news.status().is_err());
    peer.push("message a early").await;
    peer.push("subscribe c 3").await;
    assert_eq!(events(&mut news).await, ["Reconnect", "early", "Reconnect"]);
    news.status().unwrap();
}

#[tokio::test(start_paused = true)]
async fn resp3_renews_in_place_with_nothing_in_flight() {
    let mut rig = Rig::new(&[1], Some(Protocol::Resp3));
    let (mut news, mut peer) = subscribe(&mut rig, Kind::Channel, "a b").await;
    news.unsubscribe(Kind::Channel, ["b"]);
    assert_eq!(peer.read().await, "UNSUBSCRIBE b");
    assert!(timeout(Duration::from_secs(2), peer.read()).await.is_err());
    peer.push("unsubscribe b 1").await;
    assert_eq!(peer.read().await, "AUTH token");
    peer.push("message a during").await;
    peer.line("+OK").await;
    assert_eq!(peer.read().await, "PING");
    assert_eq!(events(&mut news).await, ["during"]);
}

#[tokio::test(start_paused = true)]
async fn a_renewal_that_is_never_answered_ends_even_a_busy_connection() {
    let mut rig = Rig::new(&[1], Some(Protocol::Resp3));
    let (_news, mut peer) = subscribe(&mut rig, Kind::Channel, "a").await;
    assert_eq!(peer.read().await, "AUTH token");
    for _ in 0..5 {
        if timeout(Duration::from_millis(900), peer.read()).await.is_err() {
            peer.push("message a busy").await;
        }
    }
    assert!(rig.reported("no reply within 3s"));
}

#[tokio::test(start_paused = true)]
async fn resp2_renews_by_reconnecting() {
    let mut rig = Rig::new(&[1], Some(Protocol::Resp2));
    let (mut news, mut old) = subscribe(&mut rig, Kind::Channel, "a").await;
    assert_eq!(old.read().await, "");
    let _new = rig.accept("SUBSCRIBE a").await;
    assert_eq!(events(&mut news).await, ["Reconnect"]);
    assert!(!rig.reported("Lost"));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_is_out_of_step_is_replaced() {
    for nonsense in [">3\r\n+subscribe\r\n+never\r\n:1", "-ERR out of the blue", "?"] {
        let mut rig = Rig::new(&[1], None);
        let (mut news, mut peer) = subscribe(&mut rig, Kind::Channel, "a").await;
        peer.line(&format!(">3\r\n+message\r\n+a\r\n+last\r\n{nonsense}")).await;
        let _new = rig.accept("SUBSCRIBE a").await;
        assert_eq!(events(&mut news).await, ["last", "Reconnect"]);
    }
}

#[test]
fn subscribing_on_a_runtime_that_is_shutting_down_fails_instead_of_spinning() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (rig, ending) = (Rig::new(&[1], None), runtime.handle().clone());
    drop(runtime);
    let error = ending.block_on(rig.hub.subscribe(Kind::Channel, ["a"])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Closed);
}
