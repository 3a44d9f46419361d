//! How the instance is doing, for people and for Prometheus. Neither asks Redis.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use metrics_exporter_prometheus::{BuildError, PrometheusBuilder, PrometheusHandle};
use serde_json::{Value, json};

use crate::blog::Blog;
use crate::digest;
use crate::failure::Result;

const SECONDS: [f64; 9] = [0.000_1, 0.000_5, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0];

pub(crate) fn install_recorder() -> std::result::Result<PrometheusHandle, BuildError> {
    let prometheus = PrometheusBuilder::new().set_buckets(&SECONDS)?.install_recorder()?;
    // Durations would pile up in memory while nobody scrapes.
    let handle = prometheus.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            handle.run_upkeep();
        }
    });
    Ok(prometheus)
}

pub(crate) async fn prometheus(State(blog): State<Arc<Blog>>) -> String {
    blog.prometheus.render()
}

pub(crate) async fn summary(State(blog): State<Arc<Blog>>) -> Result<Json<Value>> {
    let (redis, cache) = (blog.redis.stats(), blog.posts.stats());
    Ok(Json(json!({
        "digest": digest::latest(&blog).await?,
        "cache": {
            "subscribed": cache.subscribed,
            "local_hits": cache.local.hits,
            "redis_hits": cache.redis_hits,
            "redis_errors": cache.redis_errors,
            "loads": cache.loads,
            "mean_load_seconds": cache.mean_load().as_secs_f64(),
        },
        "redis": {
            "commands": redis.commands,
            "errors": redis.errors.values().sum::<u64>(),
            "reconnects": redis.reconnects,
            "in_flight": redis.in_flight,
        },
    })))
}
