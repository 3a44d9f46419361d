use std::time::Duration;

use futures_util::future::try_join_all;
use respire::{Client, Event};
use respire_tests::Cluster;

use super::load::Load;
use super::{small_cluster, until_blocked};

#[tokio::test(flavor = "multi_thread")]
async fn during_a_reshard_no_call_fails_and_no_counter_is_off() {
    let (cluster, _) = small_cluster().await;
    let redis =
        Client::builder(cluster.url()).timeout(Duration::from_secs(20)).connect().await.unwrap();
    let tags = ["a", "b", "c", "d"];
    let keys = tags.iter().flat_map(|tag| (0..5).map(move |n| format!("{{{tag}}}:{n}")));
    let load = Load::start(&redis, keys);
    for tag in tags.iter().cycle().take(24) {
        let slot = cluster.slot(tag);
        let step = cluster.begin_move(slot, cluster.other_primary(slot));
        tokio::time::sleep(Duration::from_millis(15)).await;
        step.move_key(format!("{{{tag}}}:0"));
        tokio::time::sleep(Duration::from_millis(15)).await;
        step.finish();
    }
    load.assert_exact(&redis).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn only_redirected_commands_are_sent_again() {
    let (cluster, _) = small_cluster().await;
    let redis =
        Client::builder(cluster.url()).timeout(Duration::from_secs(20)).connect().await.unwrap();
    let keys = ["{a}:stays", "{a}:goes", "b"];
    let round = async || {
        let pipeline = || redis.pipeline(keys.map(|key| redis.incr(key)));
        try_join_all((0..1_000).map(|_| pipeline())).await.unwrap();
    };
    let total = |command| cluster.nodes().iter().map(|node| node.calls(command)).sum::<u64>();
    let refreshes = || total("cluster") + total("cluster|slots");
    round().await;

    let slot = cluster.slot("a");
    let target = cluster.other_primary(slot);
    let step = cluster.begin_move(slot, target);
    step.move_key("{a}:goes");
    let before = refreshes();
    round().await;
    assert_eq!((target.calls("asking"), target.info("errorstat_MOVED")), (1_000, None));
    // ASK sets off no refresh, though on a busy machine a slow dial can.
    assert!(refreshes() - before <= 3);

    step.finish();
    let (before, started) = (refreshes(), std::time::Instant::now());
    round().await;
    respire_tests::eventually("the layout is refreshed", || async { refreshes() > before }).await;
    // Refreshes are merged, and at least 25 ms apart for as long as redirects keep arriving.
    assert!(u128::from(refreshes() - before) <= 2 + started.elapsed().as_millis() / 25);
    assert_eq!(redis.mget(keys).decode::<Vec<i64>>().await.unwrap(), [3_000; 3]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_blocked_call_follows_its_slot_and_a_failover() {
    let cluster = Cluster::start();
    let redis = Client::connect(cluster.url()).await.unwrap();
    let slot = cluster.slot("jobs");
    let pop = tokio::spawn({
        let redis = redis.clone();
        async move { redis.blpop(["jobs"], Duration::from_secs(60)).await }
    });
    until_blocked(cluster.owner(slot)).await;
    cluster.move_slot(slot, cluster.other_primary(slot));
    until_blocked(cluster.owner(slot)).await;
    until_blocked(cluster.fail_over(slot)).await;
    redis.rpush("jobs", ["job"]).await.unwrap();
    assert_eq!(pop.await.unwrap().unwrap(), Some(("jobs".into(), "job".into())));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sharded_channel_follows_its_slot_with_a_gap() {
    respire_tests::needs!(redis(7, 0), valkey(7, 2));
    let (cluster, redis) = small_cluster().await;
    let mut news = redis.ssubscribe(["news"]).await.unwrap();
    let slot = cluster.slot("news");
    cluster.move_slot(slot, cluster.other_primary(slot));
    assert!(matches!(news.next().await, Some(Event::Gap(_))));
    redis.spublish("news", "after").await.unwrap();
    let event = news.next().await;
    assert!(
        matches!(&event, Some(Event::Message(message)) if message.payload() == b"after"),
        "{event:?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn keyspace_events_come_from_every_primary() {
    let (cluster, redis) = small_cluster().await;
    for node in cluster.nodes() {
        node.call(["CONFIG", "SET", "notify-keyspace-events", "EA"]);
    }
    let mut events = redis.subscribe(["__keyevent@0__:set"]).await.unwrap();
    let mut keys: std::collections::BTreeSet<_> =
        super::fill(&redis, 30).await.into_iter().collect();
    while !keys.is_empty() {
        let Some(Event::Message(message)) = events.next().await else { panic!("a gap") };
        assert!(keys.remove(&message.decode::<String>().unwrap()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_blocked_call_that_is_redirected_waits_only_for_the_rest_of_its_time() {
    let (cluster, redis) = small_cluster().await;
    let slot = cluster.slot("jobs");
    let target = cluster.other_primary(slot);
    target.call(["CONFIG", "SET", "slowlog-log-slower-than", "0"]);
    let pop = tokio::spawn({
        let redis = redis.clone();
        async move { redis.blpop(["jobs"], Duration::from_secs(600)).await }
    });
    until_blocked(cluster.owner(slot)).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    cluster.move_slot(slot, target);
    until_blocked(target).await;
    redis.rpush("jobs", ["job"]).await.unwrap();
    assert!(pop.await.unwrap().unwrap().is_some());
    let log = target.call(["SLOWLOG", "GET", "128"]);
    let mut commands = log.list().iter().map(|entry| entry.list()[3].list());
    let sent = commands.find(|words| words[0].text() == "BLPOP").unwrap();
    assert!(sent[2].text().parse::<f64>().unwrap() < 599.1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watch_follows_keys_that_have_left_and_never_reads_one_that_has_not() {
    let (cluster, redis) = small_cluster().await;
    redis.mset([("{a}:goes", 1), ("{a}:stays", 10)]).await.unwrap();
    let slot = cluster.slot("a");
    let step = cluster.begin_move(slot, cluster.other_primary(slot));
    step.move_key("{a}:goes");
    let add = |source: &'static str| {
        redis.watch(["{a}:goes"], move |tx| async move {
            let amount: Option<i64> = tx.get(source).decode().await?;
            tx.multi(tx.incrby("{a}:goes", amount.expect("the key exists"))).await
        })
    };
    assert_eq!(add("{a}:goes").await.unwrap(), 2);
    let finish = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        step.finish();
    };
    let (total, ()) = tokio::join!(add("{a}:stays"), finish);
    assert_eq!(total.unwrap(), 12);
}
