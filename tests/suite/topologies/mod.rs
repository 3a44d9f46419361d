//! Cluster, Sentinel and replicas.
//!
//! The fixtures block, so these tests run on a multi-threaded runtime, where the client goes on.

mod cluster_failover;
mod cluster_mocks;
mod cluster_moves;
mod cluster_reach;
mod cluster_routing;
mod load;
mod replicas;
mod scans;
mod sentinel;

use std::collections::BTreeSet;

use respire::{Client, Scan};
use respire_tests::{Cluster, Server};

/// Three primaries, and a client that has been told of one.
async fn small_cluster() -> (Cluster, Client) {
    let cluster =
        Cluster::builder().replicas(0).node_timeout(std::time::Duration::from_secs(15)).start();
    let redis = Client::connect(cluster.url()).await.unwrap();
    (cluster, redis)
}

/// Writes `count` keys, each holding its own name.
async fn fill(redis: &Client, count: usize) -> Vec<String> {
    let keys: Vec<_> = (0..count).map(|n| format!("key:{n}")).collect();
    redis.pipeline(keys.iter().map(|key| redis.set(key, key)).collect::<Vec<_>>()).await.unwrap();
    keys
}

async fn drain<O>(scan: &mut Scan<String, O>) -> respire::Result<BTreeSet<String>> {
    let mut seen = BTreeSet::new();
    while let Some(key) = scan.next().await {
        seen.insert(key?);
    }
    Ok(seen)
}

async fn until_blocked(server: &Server) {
    let blocked = || async { server.info("blocked_clients").as_deref() == Some("1") };
    respire_tests::eventually("the call blocks", blocked).await;
}
