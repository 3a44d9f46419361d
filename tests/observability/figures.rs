use std::time::Duration;

use metrics_exporter_prometheus::PrometheusBuilder;
use respire::{Client, ConnectionEvent, ErrorKind, NodeState};
use respire_tests::{Cluster, Proxy, Server, eventually};

use crate::{assert_has, listen, logged};

#[tokio::test]
async fn stats_count_what_happened() {
    listen();
    let server = Server::start();
    let proxy = Proxy::start(server.address());
    let redis =
        Client::builder(proxy.url()).heartbeat(Duration::from_secs(600)).connect().await.unwrap();
    redis.set("k", "v").await.unwrap();
    let stats = redis.stats();
    let sent = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1\r\nv\r\n".len() as u64;
    assert_eq!(
        (stats.commands, stats.bytes_sent, stats.bytes_received, stats.connects),
        (1, sent, 5, 1)
    );
    assert!(stats.nodes[0].is_primary && stats.nodes[0].pool.is_none());

    redis.pipeline((redis.incr("k"), redis.incr("k"), redis.get("k"))).await.unwrap_err();
    redis.get("k").decode::<i64>().await.unwrap_err();
    proxy.swallow_next_reply();
    redis.get("k").await.unwrap();
    let stats = redis.stats();
    assert_eq!(stats.errors, [(ErrorKind::Server, 2), (ErrorKind::Decode, 1)].into());
    assert_eq!((stats.commands, stats.retries, stats.reconnects, stats.in_flight), (6, 1, 1, 0));

    let blocked = eventually("the pop is in flight", || async { redis.stats().in_flight == 1 });
    let mut pop = redis.blpop(["jobs"], Duration::from_secs(60));
    tokio::select! { _ = &mut pop => panic!("the pop ended"), () = blocked => {} }
    let node = redis.stats().nodes.remove(0);
    assert_eq!((node.state, node.pool.unwrap().in_use), (NodeState::Connected, 1));

    server.kill();
    let open = || async { redis.stats().nodes[0].state == NodeState::CircuitOpen };
    eventually("the circuit opens", open).await;
    assert!(redis.stats().nodes[0].last_error.is_some());
}

#[tokio::test]
async fn a_failover_and_its_redirect_are_reported() {
    listen();
    let cluster = Cluster::builder().node_timeout(Duration::from_secs(15)).start();
    let redis = Client::connect(cluster.url()).await.unwrap();
    assert!(redis.stats().nodes.iter().all(|node| node.state == NodeState::Unused));
    let mut events = redis.connection_events();
    let slot = cluster.slot("a");
    let ports = (cluster.owner(slot).port(), cluster.fail_over(slot).port());
    redis.set("a", 1).await.unwrap();
    loop {
        if let ConnectionEvent::Failover { from, to } = events.next().await.unwrap() {
            break assert_eq!((from.port().unwrap(), to.port().unwrap()), ports);
        }
    }
    assert_eq!(redis.stats().redirects, 1);
    assert_has(&logged(), &["redirected", "failover"]);
}

#[tokio::test]
async fn metrics_carry_the_figures_and_no_key_or_value() {
    listen();
    let recorder = PrometheusBuilder::new().build_recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let server = Server::builder().password("MARKER-password").start();
    let settings = Client::builder(server.url()).password("MARKER-password").trace_keys(true);
    let redis = settings.connect().await.unwrap();
    redis.record_metrics("main").unwrap();
    redis.set("MARKER-key", "MARKER-value").await.unwrap();
    redis.lease().await.unwrap().incr("MARKER-key").await.unwrap_err();
    let rendered = || recorder.handle().render();
    let errors = r#"respire_errors_total{client="main",kind="Server"} 1"#;
    eventually("the figures are sampled", || async { rendered().contains(errors) }).await;

    let node = format!(r#"{{client="main",node="{}"}}"#, server.address());
    assert_has(
        &rendered(),
        &[
            r#"respire_call_duration_seconds_count{client="main",operation="SET"} 1"#,
            r#"respire_call_duration_seconds_count{client="main",operation="INCR"} 1"#,
            r#"respire_connects_total{client="main"} 2"#,
            &format!("respire_node_connected{node} 1"),
            &format!("respire_pool_idle{node} 1"),
        ],
    );
    assert!(!rendered().contains("MARKER"));
}
