use metrics_exporter_prometheus::PrometheusBuilder;
use respire::Client;
use respire_cache::{Cache, NearCache};
use respire_tests::{Server, eventually};

use crate::assert_has;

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
