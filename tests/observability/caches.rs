use metrics_exporter_prometheus::PrometheusBuilder;
use respire::Client;
use respire_cache::{Cache, NearCache};
use respire_tests::{Server, eventually};

use crate::{assert_has, listen, logged};

#[tokio::test]
async fn a_near_cache_miss_has_a_span_and_a_hit_none() {
    listen();
    let server = Server::start();
    let redis = Client::connect(format!("{}?timeout=60s", server.url())).await.unwrap();
    let near = NearCache::builder(&redis).build();
    redis.set("MARKER-key", "MARKER-value").await.unwrap();
    logged();
    near.read(redis.get("MARKER-key")).await.unwrap();
    let log = logged();
    let span = log.lines().find(|line| line.contains(r#"db.operation.name="GET""#)).expect(&log);
    assert_has(span, &["redis{", &format!("server.port={}", server.port())]);
    assert!(!log.contains("MARKER"), "{log}");
    near.read(redis.get("MARKER-key")).await.unwrap();
    assert_eq!(logged(), "");

    // The tracked attempt, and then the ordinary call.
    near.read(redis.llen("MARKER-key")).await.unwrap_err();
    assert_eq!(logged().matches(r#"db.response.status_code="WRONGTYPE""#).count(), 2);
}

#[tokio::test]
async fn both_caches_report_their_figures_once_and_withdraw_their_gauges() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let rendered = || recorder.handle().render();
    let server = Server::start();
    let redis = Client::connect(format!("{}?timeout=60s", server.url())).await.unwrap();
    let (near, posts) = (NearCache::builder(&redis).build(), Cache::builder(&redis, "p").build());
    for _ in 0..3 {
        near.read(redis.get("flag")).await.unwrap();
    }
    near.read(redis.ttl("flag")).await.unwrap();
    posts.get_or_load(1, async || Ok::<_, ()>(Some(1))).await.unwrap();
    for _ in 0..2 {
        near.record_metrics("n").unwrap();
        posts.record_metrics().unwrap();
    }
    let loaded = "respire_cache_loads_total{cache=\"p\"} 1\n";
    eventually("the figures are sampled", || async { rendered().contains(loaded) }).await;
    assert_has(
        &rendered(),
        &[
            r#"respire_near_cache_hits_total{cache="n"} 2"#,
            r#"respire_near_cache_misses_total{cache="n"} 1"#,
            r#"respire_near_cache_bypasses_total{cache="n"} 1"#,
            r#"respire_near_cache_entries{cache="n"} 1"#,
        ],
    );
    drop(near);
    let withdrawn = r#"respire_near_cache_entries{cache="n"} 0"#;
    eventually("the gauges are withdrawn", || async { rendered().contains(withdrawn) }).await;
}
