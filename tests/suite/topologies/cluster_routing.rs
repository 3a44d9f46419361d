use std::collections::BTreeSet;
use std::time::Duration;

use respire::{Client, ConnectionEvent, ErrorKind};
use respire_tests::{Cluster, Server};

use super::{fill, small_cluster};

#[tokio::test(flavor = "multi_thread")]
async fn work_is_split_by_node_and_comes_back_in_order() {
    let (cluster, redis) = small_cluster().await;
    let keys = fill(&redis, 300).await;
    let own: Vec<_> = keys.iter().cloned().map(Some).collect();
    let gets: Vec<_> = keys.iter().map(|key| redis.get(key)).collect();
    assert_eq!(redis.pipeline(gets).await.unwrap(), own);
    assert_eq!(redis.mget(&keys).await.unwrap(), own);
    let values = redis.mget(["key:1", "missing", "key:2", "key:1"]).await.unwrap();
    assert_eq!(values, [own[1].clone(), None, own[2].clone(), own[1].clone()]);

    let batch = (redis.exists(&keys), redis.del(&keys[..100]), redis.dbsize(), redis.get("key:0"));
    assert_eq!(redis.pipeline(batch).await.unwrap(), (300, 100, 200, None));
    assert_eq!(redis.touch(&keys).await.unwrap(), 200);
    let listed: BTreeSet<String> = redis.command("keys").arg("*").decode().await.unwrap();
    assert_eq!(listed, keys[100..].iter().cloned().collect());
    assert_eq!(redis.unlink(&keys[100..200]).await.unwrap(), 100);
    redis.flushall().await.unwrap();
    assert_eq!(redis.dbsize().await.unwrap(), 0);

    redis.mset_non_atomic(keys.iter().map(|key| (key, key))).await.unwrap();
    assert_eq!(redis.mget(&keys).await.unwrap(), own);
    for node in cluster.nodes() {
        assert_eq!(node.info("errorstat_MOVED"), None, "a call went to the wrong node");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_must_be_atomic_is_never_split() {
    let (_cluster, redis) = small_cluster().await;
    let errors = [
        redis.mset([("a", 1), ("b", 2)]).await.unwrap_err(),
        redis.multi((redis.incr("a"), redis.incr("b"))).await.unwrap_err(),
        redis.multi(redis.del(["a", "b"])).await.unwrap_err(),
        redis.command("EVAL").args(["return 1", "2", "a", "b"]).await.unwrap_err(),
        redis.pipeline((redis.incr("c"), redis.mset([("a", 1), ("b", 2)]))).await.unwrap_err(),
        redis.watch(["a", "b"], |_| async { Ok::<_, respire::Error>(()) }).await.unwrap_err(),
    ];
    for error in errors {
        assert_eq!((error.kind(), error.may_have_run()), (ErrorKind::Usage, false), "{error}");
        assert!(error.message().contains(r#""a" and "b""#) && error.message().contains("hash tag"));
    }
    assert_eq!(redis.multi(redis.flushall()).await.unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(redis.command("SCAN").arg(0).await.unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(redis.dbsize().await.unwrap(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn nodes_can_be_listed_and_addressed() {
    let cluster = Cluster::start();
    let redis = Client::connect(cluster.url()).await.unwrap();
    redis.set("a", 1).await.unwrap();
    let nodes = redis.nodes().await.unwrap();
    let ports: BTreeSet<_> = nodes.iter().filter_map(|node| node.address().port()).collect();
    assert_eq!(ports, cluster.nodes().iter().map(Server::port).collect());
    let owner = cluster.owner(cluster.slot("a")).port();
    for node in nodes.iter().filter(|node| node.is_primary()) {
        match node.get("a").await {
            Ok(value) => {
                assert_eq!((node.address().port(), value.as_deref()), (Some(owner), Some("1")))
            }
            Err(error) => assert_eq!(error.code(), Some("MOVED")),
        }
    }

    let sha: String = redis.command("SCRIPT LOAD").arg("return 7").decode().await.unwrap();
    for key in ["a", "b", "c"] {
        assert_eq!(
            redis.command("EVALSHA").args([&*sha, "1", key]).decode::<i64>().await.unwrap(),
            7
        );
    }
    cluster.nodes()[1].call(["SCRIPT", "FLUSH"]);
    let exists: Vec<bool> = redis.command("SCRIPT EXISTS").arg(&sha).decode().await.unwrap();
    assert_eq!(exists, [false]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_primary_without_slots_is_reached_like_any_other() {
    let (cluster, redis) = small_cluster().await;
    let spare = Server::builder().config("cluster-enabled", "yes").start();
    let all = || cluster.nodes().iter().chain([&spare]);
    for node in cluster.nodes() {
        spare.call(["CLUSTER", "MEET", "127.0.0.1", &node.port().to_string()]);
    }
    let has_met = |node: &Server| {
        node.call(["CLUSTER", "NODES"]).text().matches("master -").count() == 4
            && node.call(["CLUSTER", "INFO"]).text().contains("cluster_state:ok")
    };
    respire_tests::wait_until("the nodes have met", || all().all(has_met));

    let listed = async || redis.nodes().await.unwrap();
    respire_tests::eventually("it is listed", || async { listed().await.len() == 4 }).await;
    assert!(listed().await.iter().all(|node| node.is_primary()));
    let sha: String = redis.command("SCRIPT LOAD").arg("return 7").decode().await.unwrap();
    assert_eq!(spare.call(["SCRIPT", "EXISTS", &sha]).list()[0].integer(), 1);
    let library = "#!lua name=seven\nredis.register_function('seven', function() return 7 end)";
    match redis.function_load(library).await {
        Ok(_) => assert_eq!(spare.call(["FCALL", "seven", "0"]).integer(), 7),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}"),
    }

    // It holds keys before it owns their slot.
    redis.set("a", 1).await.unwrap();
    let step = cluster.begin_move(cluster.slot("a"), &spare);
    step.move_key("a");
    assert_eq!(redis.dbsize().await.unwrap(), 1);
    step.finish();
    assert_eq!(redis.dbsize().await.unwrap(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_idle_client_learns_of_a_move_by_its_timer() {
    let (cluster, _) = small_cluster().await;
    let settings = Client::builder(cluster.url()).refresh_interval(Duration::from_millis(100));
    let redis = settings.connect().await.unwrap();
    let (mut events, slot) = (redis.connection_events(), cluster.slot("a"));
    cluster.move_slot(slot, cluster.other_primary(slot));
    let changed = tokio::time::timeout(Duration::from_secs(15), events.next()).await;
    assert!(matches!(changed, Ok(Some(ConnectionEvent::LayoutChanged))), "{changed:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn valkey_has_numbered_databases() {
    respire_tests::needs!(valkey(9, 0));
    let nodes = Server::builder().config("cluster-databases", 4);
    let cluster = Cluster::builder().replicas(0).nodes(nodes).start();
    let second = Client::connect(format!("{}/2", cluster.url())).await.unwrap();
    fill(&second, 30).await;
    assert_eq!(second.dbsize().await.unwrap(), 30);
    assert_eq!(Client::connect(cluster.url()).await.unwrap().dbsize().await.unwrap(), 0);
}
