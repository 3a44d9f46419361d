//! Lost, silent and absent servers.

use std::time::Instant;

use respire::{ErrorKind, GapCause};
use respire_tests::{Port, Proxy};

use super::*;

/// The gap must not come before the subscription works again.
async fn assert_recovers(server: &Server, subscription: &mut Subscription) {
    let gap = gap(subscription).await;
    assert_eq!((gap.cause(), gap.lost()), (GapCause::Reconnect, None));
    assert_live(server, subscription, "news").await;
}

#[tokio::test]
async fn a_kill_and_a_restart_each_give_one_gap_and_then_messages() {
    on_both_protocols(async |protocol| {
        let server = Server::start();
        let redis = connect(&server.url(), protocol).await;
        let mut news = redis.subscribe(["news", "sport"]).await.unwrap();
        news.psubscribe(["weather:*"]).await.unwrap();

        assert_eq!(server.call(["CLIENT", "KILL", "TYPE", "pubsub"]).integer(), 1);
        assert_recovers(&server, &mut news).await;
        server.restart();
        assert_recovers(&server, &mut news).await;
        assert_live(&server, &mut news, "weather:oslo").await;
    })
    .await;
}

#[tokio::test]
async fn a_long_outage_with_no_other_traffic_is_survived() {
    on_both_protocols(async |protocol| {
        let server = Server::start();
        let redis = connect(&server.url(), &format!("{protocol}&timeout=2s")).await;
        let mut news = redis.subscribe(["news"]).await.unwrap();
        server.kill();
        // By now the timeout has passed and the back-off is at its cap, so longer is no different.
        tokio::time::sleep(Duration::from_secs(5)).await;
        assert_eq!(news.status().unwrap_err().kind(), ErrorKind::Connection);
        server.restart();
        assert_recovers(&server, &mut news).await;
        news.status().unwrap();
    })
    .await;
}

#[tokio::test]
async fn the_heartbeat_finds_a_silent_link_and_spares_a_quiet_one() {
    on_both_protocols(async |protocol| {
        let server = Server::builder()
            .user("pinger", "pw", "allchannels +@all")
            .user("mute", "pw", "allchannels +@all -ping")
            .start();
        let check = async |user: &str| {
            let proxy = Proxy::start(server.address());
            let url = format!("redis://{user}:pw@{}", proxy.address());
            let redis = connect(&url, &format!("{protocol}&timeout=2s&heartbeat=50ms")).await;
            let mut own = redis.subscribe([user]).await.unwrap();
            tokio::time::sleep(Duration::from_millis(2500)).await;
            assert_live(&server, &mut own, user).await;

            proxy.silence();
            assert_eq!(gap(&mut own).await.cause(), GapCause::Reconnect);
            server.call(["PUBLISH", user, "back"]);
            assert_eq!(message(&mut own).await.payload(), b"back");
        };
        tokio::join!(check("pinger"), check("mute"));
    })
    .await;
}

#[tokio::test]
async fn many_channels_come_back_with_one_gap() {
    on_both_protocols(async |protocol| {
        let server = Server::start();
        // A debug build on a busy machine takes seconds over this many.
        let redis = connect(&server.url(), &format!("{protocol}&timeout=30s")).await;
        let mut all = redis.subscribe(0..20_000).await.unwrap();
        all.subscribe(["news"]).await.unwrap();
        server.restart();
        assert_recovers(&server, &mut all).await;
        assert_eq!(server.call(["PUBSUB", "CHANNELS"]).list().len(), 20_001);
    })
    .await;
}

#[tokio::test]
async fn subscribing_waits_through_a_short_outage() {
    let server = Server::start();
    let redis = connect(&server.url(), "timeout=30s").await;
    server.kill();
    let (news, ()) = tokio::join!(redis.subscribe(["news"]), async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        server.restart();
    });
    assert_live(&server, &mut news.unwrap(), "news").await;
}

#[tokio::test]
async fn subscribing_to_a_server_that_is_down_says_why() {
    let (server, port) = (Server::start(), Port::reserve());
    let connected = connect(&server.url(), "timeout=1s").await;
    let lazy = Client::builder(format!("{}?timeout=1s", port.url())).lazy().unwrap();
    server.kill();
    for (redis, port) in [(connected, server.port()), (lazy, port.number())] {
        let began = Instant::now();
        let error = redis.subscribe(["news"]).await.unwrap_err();
        assert!(began.elapsed() < Duration::from_secs(10));
        let text = error.to_string();
        assert!(text.starts_with(&format!("SUBSCRIBE on 127.0.0.1:{port}: ")), "{text}");
        assert!(text.contains("refused"), "{text}");
    }
}

#[tokio::test]
async fn subscribing_on_a_frozen_server_times_out() {
    let server = Server::start();
    let redis = connect(&server.url(), "timeout=1s").await;
    let mut news = redis.subscribe(["news"]).await.unwrap();
    server.freeze();
    assert_eq!(news.subscribe(["sport"]).await.unwrap_err().kind(), ErrorKind::Timeout);
    server.thaw();
    wait_for_channels(&server, 1).await;
    server.call(["CLIENT", "KILL", "TYPE", "pubsub"]);
    assert_eq!(gap(&mut news).await.cause(), GapCause::Reconnect);
}
