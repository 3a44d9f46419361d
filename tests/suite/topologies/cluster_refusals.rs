//! A real cluster that says to wait.

use std::time::Duration;

use respire::Client;
use respire_tests::{Server, eventually};

use super::small_cluster;

const PATIENT: Duration = Duration::from_secs(30);

async fn until_refused(node: &Server, code: &str) {
    let refused = || async { node.info(&format!("errorstat_{code}")).is_some() };
    eventually("a call is refused", refused).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_that_a_migration_has_parted_are_tried_again() {
    let (cluster, _) = small_cluster().await;
    let settings = Client::builder(cluster.url()).timeout(PATIENT).attempts(1_000);
    let redis = settings.connect().await.unwrap();
    let keys = ["{a}:stays", "{a}:goes"];
    redis.mset(keys.map(|key| (key, 1))).await.unwrap();
    let slot = cluster.slot("a");
    let (source, target) = (cluster.owner(slot), cluster.other_primary(slot));
    let step = cluster.begin_move(slot, target);
    step.move_key(keys[1]);

    let error = redis.del(keys).timeout(Duration::from_millis(300)).await.unwrap_err();
    assert!(error.code() == Some("TRYAGAIN") || error.kind() == respire::ErrorKind::Timeout);
    for node in [source, target] {
        node.call(["CONFIG", "RESETSTAT"]);
    }
    let finish = async {
        // Redis 6.2 sends the call on to the target, which is the one to refuse it.
        let refused = |node: &Server| node.info("errorstat_TRYAGAIN").is_some();
        eventually("a call is refused", || async { refused(source) || refused(target) }).await;
        step.finish();
    };
    let both = redis.multi(keys.map(|key| redis.incr(key)));
    let (count, sums, ()) = tokio::join!(redis.exists(keys), both, finish);
    assert_eq!((count.unwrap(), sums.unwrap()), (2, [2, 2]));
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_wait_for_a_slot_that_is_not_served() {
    let (cluster, _) = small_cluster().await;
    let settings = Client::builder(cluster.url()).timeout(PATIENT).attempts(1_000);
    let redis = settings.connect().await.unwrap();
    let (owner, slot) = (cluster.owner(cluster.slot("a")), cluster.slot("a").to_string());
    owner.call(["CLUSTER", "DELSLOTS", &slot]);
    let repair = async {
        until_refused(owner, "CLUSTERDOWN").await;
        owner.call(["CLUSTER", "ADDSLOTS", &slot]);
    };
    let script = redis.command("EVAL").args(["return redis.call('INCR', KEYS[1])", "1", "a"]);
    let (one, two, three, ()) =
        tokio::join!(redis.incr("a"), redis.multi(redis.incr("a")), script.decode::<i64>(), repair);
    assert_eq!(one.unwrap() + two.unwrap() + three.unwrap(), 1 + 2 + 3);
}
