//! Batches on a link that has run a transaction before, which go straight onto it.

use std::time::Duration;

use futures_util::FutureExt;
use respire::{Batch, Bytes, Client, ErrorKind, Script};
use respire_cache::NearCache;

use crate::failures::{SHORT, direct, fails, proxied};
use crate::runners::on_every_topology;
use crate::topologies::small_cluster;

/// A link's first transaction takes the long way, since it first asks whether MULTI is allowed.
async fn warm_up(redis: &Client, key: &str) {
    redis.multi(redis.exists([key])).await.unwrap();
}

#[test]
fn replies_of_any_shape_and_number_keep_their_places() {
    on_every_topology(|redis| async move {
        warm_up(&redis, "{t}").await;
        let texts: Vec<String> = (0..300).map(|n| format!("é{n}").repeat(n % 7 * 40)).collect();
        redis.rpush("{t}list", &texts).await.unwrap();
        redis.set("{t}binary", Bytes::from_static(b"\xff")).await.unwrap();
        for len in [0, 1, 7, 8, 15, 300] {
            let calls = || {
                let items: Vec<_> = (0..len).map(|n| redis.lindex("{t}list", n)).collect();
                (redis.lrange("{t}list", 0, -1), items, redis.get("{t}none"))
            };
            let items = texts[..len as usize].iter().cloned().map(Some).collect();
            let expected = (texts.clone(), items, None);
            assert_eq!(redis.pipeline(calls()).await.unwrap(), expected);
            assert_eq!(redis.multi(calls()).await.unwrap(), expected);

            let place = format!("command {0} of {0}", len + 3);
            let calls = || (calls(), redis.get("{t}binary"));
            fails(redis.pipeline(calls()).await, ErrorKind::Decode, &place);
            fails(redis.multi(calls()).await, ErrorKind::Decode, &place);
        }
    });
}

#[tokio::test]
async fn a_transaction_whose_reply_is_lost_is_sent_again_only_if_it_reads() {
    let (server, proxy, redis) = proxied(|b| b).await;
    warm_up(&redis, "n").await;
    proxy.swallow_reply_to("INCR");
    assert!(redis.multi((redis.incr("n"), redis.get("n"))).await.unwrap_err().may_have_run());
    warm_up(&redis, "n").await;
    proxy.swallow_reply_to("GET");
    assert_eq!(redis.multi(redis.get("n")).await.unwrap().unwrap(), "1");
    assert_eq!((server.calls("incr"), server.calls("get")), (1, 3));
}

#[tokio::test]
async fn a_batch_keeps_its_own_timeout_and_is_not_sent_once_dropped() {
    let (server, redis) = direct(|b| b).await;
    warm_up(&redis, "n").await;
    assert!(redis.multi(redis.incr("n")).now_or_never().is_none());
    assert!(
        redis.pipeline(Vec::from_iter((0..99).map(|_| redis.incr("n")))).now_or_never().is_none()
    );
    assert_eq!(redis.get("n").await.unwrap(), None);

    server.call(["CLIENT", "PAUSE", "60000", "WRITE"]);
    let (limit, within) = (SHORT, format!("no reply within {SHORT:?}"));
    fails(redis.multi(redis.incr("n")).timeout(limit).await, ErrorKind::Timeout, &within);
    fails(redis.pipeline(redis.incr("n")).timeout(limit).await, ErrorKind::Timeout, &within);
    let late = redis.pipeline(redis.incr("n")).timeout(Duration::ZERO).await;
    assert!(!fails(late, ErrorKind::Timeout, "could not be sent").may_have_run());
}

#[tokio::test(flavor = "multi_thread")]
async fn batches_follow_a_slot_that_has_moved() {
    for atomic in [true, false] {
        let (cluster, redis) = small_cluster().await;
        warm_up(&redis, "n").await;
        let slot = cluster.slot("n");
        cluster.move_slot(slot, cluster.other_primary(slot));
        let calls = (redis.incr("n"), redis.incr("n"));
        let batch = if atomic { redis.multi(calls) } else { redis.pipeline(calls) };
        assert_eq!(batch.await.unwrap(), (1, 2));
    }
}

#[tokio::test]
async fn an_error_in_a_pipeline_across_nodes_names_the_node_that_answered() {
    let (cluster, redis) = small_cluster().await;
    let keys: Vec<String> = (0..40).map(|n| format!("key:{n}")).collect();
    redis.mset_non_atomic(keys.iter().map(|key| (key, key))).await.unwrap();
    let calls: Vec<_> = keys.iter().map(|key| redis.get(key).decode::<u8>()).collect();
    for (key, result) in keys.iter().zip(redis.pipeline(calls).each().await.unwrap()) {
        let error = result.unwrap_err();
        assert_eq!(error.reply().unwrap().decode::<String>().unwrap(), *key);
        let owner = cluster.owner(cluster.slot(key)).address().to_string();
        assert_eq!(error.address().unwrap().to_string(), owner);
    }
}

#[test]
fn a_transaction_is_checked_and_read_as_on_a_new_link() {
    static ECHO: Script<String> = Script::new("return ARGV[1]");
    on_every_topology(|redis| async move {
        warm_up(&redis, "{t}").await;
        let mut batch = Batch::new();
        let echo = batch.push(redis.eval(&ECHO, ["{t}n"], ["unknown to the server"]));
        let wrong = batch.push(redis.incr("{t}text"));
        let count = batch.push(redis.incr("{t}n"));
        let (_, replies) = redis.multi((redis.set("{t}text", "a"), batch)).each().await.unwrap();
        assert_eq!(replies.get(echo).unwrap(), "unknown to the server");
        fails(replies.get(wrong), ErrorKind::Server, "not an integer");
        assert_eq!(replies.get(count).unwrap(), 1);

        let with = |call| redis.multi((redis.incr("{t}n"), call));
        fails(with(redis.command("GET").arg("{t}n").arg(1)).await, ErrorKind::Aborted, "nothing");
        fails(with(redis.command("SELECT").arg(1)).await, ErrorKind::Usage, "transaction");
        let empty = redis.multi((redis.mget([""; 0]), redis.incr("{t}n"))).await;
        assert_eq!(empty.unwrap(), (vec![], 2));

        redis.close().await;
        fails(redis.multi(redis.incr("{t}n")).await, ErrorKind::Closed, "closed");
        fails(redis.pipeline(redis.incr("{t}n")).await, ErrorKind::Closed, "closed");
    });
}

#[tokio::test]
async fn a_near_cache_hears_of_a_batchs_writes_at_once() {
    let (_server, redis) = direct(|b| b).await;
    warm_up(&redis, "n").await;
    let near = NearCache::builder(&redis).build();
    for n in 1..=200 {
        let calls = (redis.incr("n"), redis.get("other"));
        let batch = if n % 2 == 0 { redis.multi(calls) } else { redis.pipeline(calls) };
        batch.await.unwrap();
        assert_eq!(near.read(redis.get("n").decode::<i64>()).await.unwrap(), n);
    }
}
