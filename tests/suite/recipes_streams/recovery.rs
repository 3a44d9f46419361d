//! Entries that were left pending.

use super::*;
use crate::runners::{on_every_topology, on_standalone};

#[test]
fn a_restarted_worker_resumes_its_entries_but_for_deleted_ones() {
    on_every_topology(|redis| async move {
        let ids = add(&redis, 0..20).await;
        strand(&redis, "ada").await;
        redis.xdel(STREAM, &ids[..15]).await.unwrap();
        let mut worker = builder(&redis).consumer("ada").start().await.unwrap();
        for &id in &ids[15..] {
            let job = next(&mut worker).await;
            assert_eq!((job.id, job.deliveries), (id, 2));
            job.ack();
        }
        worker.stop().await.unwrap();
        assert_eq!(pending(&redis).await, 0);
    });
}

#[test]
fn a_dead_consumer_loses_its_entries_and_then_its_place() {
    on_every_topology(|redis| async move {
        let ids = add(&redis, 0..6).await;
        strand(&redis, "dead").await;
        redis.xdel(STREAM, [ids[0], ids[5]]).await.unwrap();
        let mut worker = builder(&redis).claim_after(SHORT).start().await.unwrap();
        for &id in &ids[1..5] {
            let job = next(&mut worker).await;
            assert_eq!((job.id, job.deliveries), (id, 2));
            job.ack();
        }
        drain(&redis, &mut worker).await;
        tokio::select! {
            job = worker.next() => panic!("got {job:?}"),
            () = respire_tests::eventually("it is removed", || async {
                let consumers = redis.xinfo_consumers(STREAM, GROUP).await.unwrap();
                consumers.iter().all(|consumer| consumer.name != "dead")
            }) => {}
        }
        assert_eq!(redis.xlen(DEAD).await.unwrap(), 0);
    });
}

#[tokio::test]
async fn nothing_is_taken_from_a_slow_worker() {
    let server = respire_tests::Server::start();
    let redis = Client::connect(server.url()).await.unwrap();
    let claim_after = Duration::from_secs(2);
    let start = || builder(&redis).claim_after(claim_after).start();
    add(&redis, 0..3).await;
    let mut slow = start().await.unwrap();
    let _handling = (next(&mut slow).await, next(&mut slow).await);
    // The third, if the read did not buffer it, is all that the rival may have.
    let unread = 3 - pending(&redis).await;

    let mut rival = start().await.unwrap();
    for _ in 0..unread {
        next(&mut rival).await.ack();
    }
    let stolen = timeout(claim_after * 2, rival.next()).await;
    assert!(stolen.is_err(), "{stolen:?}");
}

#[test]
fn a_failed_entry_waits_and_holds_up_no_other() {
    on_standalone(|redis| async move {
        let delay = Duration::from_millis(300);
        let ids = add(&redis, 0..2).await;
        let mut worker = builder(&redis).retry_after(delay).start().await.unwrap();
        let failing = next(&mut worker).await;
        let other = next(&mut worker).await;
        let failed_at = std::time::Instant::now();
        drop(failing);
        let again = next(&mut worker).await;
        assert_eq!((other.id, again.id, again.deliveries), (ids[1], ids[0], 2));
        assert!(failed_at.elapsed() >= delay - Duration::from_millis(5));
    });
}
