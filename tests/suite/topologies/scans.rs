use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use respire::{Client, ErrorKind};
use respire_tests::{Cluster, Mock, Proxy, Server};

use super::{drain, fill, small_cluster};
use crate::runners::on_every_topology;

#[test]
fn scans_see_everything() {
    on_every_topology(|redis| async move {
        let keys: BTreeSet<_> = fill(&redis, 2_000).await.into_iter().collect();
        assert_eq!(drain(&mut redis.scan()).await.unwrap(), keys);
        // Nearly every page of this one is empty.
        assert_eq!(
            drain(&mut redis.scan().matching("key:199?").page_size(20)).await.unwrap().len(),
            10
        );
        redis.sadd("k*[y]", &keys).await.unwrap();
        assert_eq!(
            drain(&mut redis.scan().prefixed("k*[")).await.unwrap(),
            ["k*[y]".into()].into()
        );
        assert_eq!(drain(&mut redis.scan().of_type("set")).await.unwrap().len(), 1);
        assert_eq!(drain(&mut redis.sscan("k*[y]")).await.unwrap(), keys);
        assert!(redis.sscan("missing").next().await.is_none());

        redis.command("HSET").args(["hash", "field", "7"]).await.unwrap();
        redis.command("ZADD").args(["scores", "-inf", "low"]).await.unwrap();
        let mut fields = redis.hscan("hash").decode::<(String, u8)>();
        assert_eq!(fields.next().await.unwrap().unwrap(), ("field".into(), 7));
        assert_eq!(
            redis.zscan("scores").next().await.unwrap().unwrap(),
            ("low".into(), f64::NEG_INFINITY)
        );
        for (mut names, name) in
            [(redis.hscan("hash").no_values(), "field"), (redis.zscan("scores").no_scores(), "low")]
        {
            match names.next().await.unwrap() {
                Ok(found) => assert_eq!(found, name),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Unsupported),
            }
        }

        let mut wrong = redis.sscan("hash");
        assert_eq!(wrong.next().await.unwrap().unwrap_err().code(), Some("WRONGTYPE"));
        assert!(wrong.next().await.is_none());
    });
}

#[tokio::test]
async fn a_key_that_is_not_text_is_an_error_item_and_the_scan_goes_on() {
    let server = Server::start();
    let redis = Client::connect(server.url()).await.unwrap();
    fill(&redis, 50).await;
    redis.set(b"\xff", 1).await.unwrap();
    let items: Vec<_> = futures_util::StreamExt::collect(redis.scan()).await;
    let errors: Vec<_> = items.iter().filter_map(|item| item.as_ref().err()).collect();
    assert_eq!((items.len(), errors.len()), (51, 1));
    assert_eq!(errors[0].reply().unwrap().decode::<Vec<u8>>().unwrap(), b"\xff");
}

#[tokio::test]
async fn a_scan_goes_on_after_a_cut_and_starts_again_after_a_restart() {
    let server = Server::start();
    let proxy = Proxy::start(server.address());
    let redis = Client::connect(proxy.url()).await.unwrap();
    let keys: BTreeSet<_> = fill(&redis, 5_000).await.into_iter().collect();
    server.call(["SAVE"]);
    for restart in [false, true] {
        let mut scan = redis.scan().page_size(100);
        let mut seen = BTreeSet::new();
        while seen.len() < 2_500 {
            seen.insert(scan.next().await.unwrap().unwrap());
        }
        if restart {
            server.restart()
        } else {
            proxy.cut_all()
        }
        let rest = drain(&mut scan).await.unwrap();
        assert_eq!(rest.len() == keys.len(), restart);
        assert_eq!(&seen | &rest, keys);
    }
}

#[tokio::test]
async fn a_cursor_above_i64_max_is_passed_back_unchanged() {
    let mock = Mock::replying(|command| match command.word(1).as_str() {
        "0" => "*2\r\n$20\r\n18446744073709551615\r\n*0\r\n",
        "18446744073709551615" => "*2\r\n$1\r\n0\r\n*1\r\n$1\r\nk\r\n",
        _ => "-ERR unexpected\r\n",
    });
    let redis = Client::connect(mock.url()).await.unwrap();
    assert_eq!(drain(&mut redis.scan()).await.unwrap(), ["k".into()].into());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_scan_says_when_slots_moved() {
    let (cluster, redis) = small_cluster().await;
    fill(&redis, 300).await;
    for finish in [true, false] {
        let mut scan = redis.scan().page_size(10);
        scan.next().await.unwrap().unwrap();
        let slot = if finish { 16_000 } else { 16_001 };
        let step = cluster.begin_move(slot, &cluster.nodes()[0]);
        if finish {
            step.finish();
        }
        assert_eq!(drain(&mut scan).await.unwrap_err().kind(), ErrorKind::Interrupted);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_scan_says_when_a_slot_left_and_came_back() {
    let (cluster, redis) = small_cluster().await;
    fill(&redis, 300).await;
    let mut scan = redis.scan().page_size(10);
    scan.next().await.unwrap().unwrap();
    cluster.move_slot(0, &cluster.nodes()[1]);
    cluster.move_slot(0, &cluster.nodes()[0]);
    assert_eq!(drain(&mut scan).await.unwrap_err().kind(), ErrorKind::Interrupted);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_scan_sees_everything_across_a_failover() {
    let cluster = Cluster::builder().node_timeout(Duration::from_secs(15)).start();
    let redis = Client::connect(cluster.url()).await.unwrap();
    let keys: BTreeSet<_> = fill(&redis, 300).await.into_iter().collect();
    let mut scan = redis.scan().page_size(10).timeout(Duration::from_secs(20));
    let first = scan.next().await.unwrap().unwrap();
    cluster.fail_over(0);
    cluster.nodes()[0].kill();
    assert_eq!(&drain(&mut scan).await.unwrap() | &[first].into(), keys);
}

#[tokio::test]
async fn the_next_page_is_asked_for_ahead_and_the_server_is_identified_once() {
    let server = Server::start();
    let redis = Client::connect(server.url()).await.unwrap();
    let keys: BTreeSet<_> = fill(&redis, 200).await.into_iter().collect();
    let calls = |name| {
        let redis = &redis;
        async move { redis.info().section("all").await.unwrap().decode_part::<u32>(name, "calls") }
    };
    assert_eq!(drain(&mut redis.scan().page_size(50)).await.unwrap(), keys);
    redis.config_resetstat().await.unwrap();

    let mut scan = redis.scan().page_size(50);
    scan.next().await.unwrap().unwrap();
    assert_eq!(calls("cmdstat_scan").await, Ok(Some(2)));
    // Only the question just above.
    assert_eq!(calls("cmdstat_info").await, Ok(Some(1)));

    let lease = redis.lease().await.unwrap();
    let mut scan = lease.scan().page_size(50);
    scan.next().await.unwrap().unwrap();
    assert_eq!(calls("cmdstat_scan").await, Ok(Some(3)));
}

#[tokio::test]
async fn only_the_readers_own_wait_counts_against_the_timeout() {
    const LIMIT: Duration = Duration::from_millis(700);
    // The second page comes at once; or too late, the first time or every time.
    for (failures, pause) in [(0, true), (1, true), (usize::MAX, false)] {
        let left = std::sync::Arc::new(AtomicUsize::new(failures));
        let mock = Mock::start(move |mut connection| {
            let left = left.clone();
            async move {
                while let Some(command) = connection.read().await {
                    let fails = || left.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1)).is_ok();
                    let reply = match command.word(1).as_str() {
                        "0" => "*2\r\n$1\r\n7\r\n*1\r\n$1\r\na\r\n",
                        "7" if fails() => {
                            tokio::time::sleep(LIMIT * 3 / 2).await;
                            "-LOADING wait\r\n"
                        }
                        "7" => "*2\r\n$1\r\n0\r\n*1\r\n$1\r\nb\r\n",
                        _ => "-ERR unexpected\r\n",
                    };
                    connection.write(reply).await;
                }
            }
        });
        let redis = Client::connect(format!("{}?timeout=30s", mock.url())).await.unwrap();
        let mut scan = redis.scan().timeout(LIMIT);
        assert_eq!(scan.next().await.unwrap().unwrap(), "a");
        if pause {
            tokio::time::sleep(LIMIT * 2).await;
            assert_eq!(drain(&mut scan).await.unwrap(), ["b".into()].into());
        } else {
            assert_eq!(drain(&mut scan).await.unwrap_err().kind(), ErrorKind::Timeout);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_scan_ends_although_its_link_is_cut_in_every_pause() {
    let (cluster, redis) = small_cluster().await;
    let keys: BTreeSet<_> = (0..6).map(|n| format!("{{b}}{n}")).collect();
    redis.mset(keys.iter().map(|key| (key, 1))).await.unwrap();
    let owner = cluster.owner(respire::key_slot("b"));
    let (mut scan, mut seen) = (redis.scan().page_size(2), BTreeSet::new());
    while let Some(key) = scan.next().await {
        seen.insert(key.unwrap());
        // Its reply comes behind the page that was asked for ahead.
        redis.get("b").await.unwrap();
        owner.call(["CLIENT", "KILL", "TYPE", "normal"]);
    }
    assert_eq!(seen, keys);
}

#[tokio::test]
async fn an_option_that_is_set_late_holds_from_the_next_page() {
    let mock =
        Mock::replying(|command| match (command.word(1).as_str(), command.word(5).as_str()) {
            ("0", _) => "*2\r\n$1\r\n7\r\n*1\r\n$1\r\na\r\n",
            ("7", "b") => "*2\r\n$1\r\n0\r\n*1\r\n$1\r\nb\r\n",
            ("7", _) => "*2\r\n$1\r\n0\r\n*2\r\n$1\r\nb\r\n$1\r\nc\r\n",
            _ => "-ERR unexpected\r\n",
        });
    let redis = Client::connect(mock.url()).await.unwrap();
    let mut scan = redis.scan();
    assert_eq!(scan.next().await.unwrap().unwrap(), "a");
    assert_eq!(drain(&mut scan.matching("b")).await.unwrap(), ["b".into()].into());
}
