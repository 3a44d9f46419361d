use metrics_exporter_prometheus::PrometheusBuilder;
use respire::Client;
use respire_cache::Cache;
use respire_tests::Server;

use crate::{assert_has, listen, logged};

#[tokio::test]
async fn a_span_shows_16_keys_to_128_bytes_each() {
    listen();
    let server = Server::start();
    let redis = Client::builder(server.url()).trace_keys(true).connect().await.unwrap();
    let sixteen = "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15";
    for count in [16, 17] {
        redis.del(0..count).await.unwrap();
        assert_has(&logged(), &[&format!(r#"db.query.text="DEL {sixteen}""#)]);
    }
    for len in [128, 129] {
        redis.get("k".repeat(len)).await.unwrap();
        assert_has(&logged(), &[&format!(r#"db.query.text="GET {}""#, "k".repeat(128))]);
    }
}

#[tokio::test]
async fn durations_are_kept_under_600_names() {
    listen();
    let recorder = PrometheusBuilder::new().build_recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let server = Server::start();
    let redis = Client::connect(server.url()).await.unwrap();
    redis.record_metrics("main").unwrap();
    // The client asks about each unknown name, and `COMMAND INFO` is the 600th.
    for n in 1..=599 {
        redis.command(format!("NAME{n}")).await.unwrap_err();
    }
    let rendered = || recorder.handle().render();
    let names = || rendered().matches("respire_call_duration_seconds_count").count();
    assert_eq!((names(), rendered().contains("OTHER")), (600, false));

    for name in ["NAME600", "NAME601", "NAME1"] {
        redis.command(name).await.unwrap_err();
    }
    let twice = |name| format!(r#"_count{{client="main",operation="{name}"}} 2"#);
    assert_has(&rendered(), &[&twice("NAME1"), &twice("OTHER")]);
    assert_eq!(names(), 601);
}

#[tokio::test]
async fn a_cache_warns_once_of_a_burst_of_failures() {
    listen();
    let server = Server::start();
    let redis = Client::connect(server.url()).await.unwrap();
    let cache = Cache::builder(&redis, "t").build();
    redis.close().await;
    for id in 0..3 {
        cache.get_or_load(id, || async { Ok::<_, ()>(Some(1)) }).await.unwrap();
    }
    assert!(cache.stats().redis_errors >= 3);
    let log = logged();
    let is_warning = |line: &&str| line.contains("WARN") && line.contains("respire_cache");
    assert_eq!(log.lines().filter(is_warning).count(), 1, "{log}");
}
