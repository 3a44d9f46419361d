//! Blocking commands go to the pool by themselves.

use std::time::{Duration, Instant};

use respire::{ErrorKind, Value};
use respire_tests::Server;

use crate::failures::{LONG, SHORT, SLACK, direct, fails, patient, until_info};
use crate::runners::on_every_topology;

#[tokio::test]
async fn a_wait_longer_than_the_timeout_runs_its_course_and_stalls_nobody() {
    let (server, redis) = direct(|b| b.timeout(2 * SHORT)).await;
    let start = Instant::now();
    let (typed, raw, stream, batch, ()) = tokio::join!(
        redis.blpop(["jobs"], Duration::from_secs(2)),
        redis.command("brpop").arg("jobs").arg(2),
        redis.command("XREAD").args(["block", "2000", "STREAMS", "events", "$"]),
        redis.pipeline((redis.incr("n"), redis.blpop(["jobs"], Duration::from_secs(2)))),
        async {
            until_info(&server, "blocked_clients", "4").await;
            assert_eq!(redis.get("n").await.unwrap().unwrap(), "1");
            assert_eq!(server.info("blocked_clients").unwrap(), "4");
        },
    );
    assert_eq!((typed.unwrap(), batch.unwrap()), (None, (1, None)));
    assert_eq!((raw.unwrap(), stream.unwrap()), (Value::Null, Value::Null));
    assert!((Duration::from_secs(2)..Duration::from_secs(2) + SLACK).contains(&start.elapsed()));
}

#[test]
fn a_blocked_pop_gets_an_item_that_the_same_client_pushes() {
    on_every_topology(|redis| async move {
        let (job, pushed) = tokio::join!(redis.blpop(["jobs"], LONG), async {
            tokio::time::sleep(Duration::from_millis(20)).await;
            redis.rpush("jobs", ["a"]).await
        });
        assert_eq!((job.unwrap().unwrap(), pushed.unwrap()), (("jobs".into(), "a".into()), 1));
        assert_eq!(redis.blpop(["jobs"], Duration::ZERO).await.unwrap(), None);
    });
}

#[tokio::test]
async fn a_cancelled_pop_takes_no_later_item() {
    let (server, redis) = direct(|b| b).await;
    let lease = redis.lease().await.unwrap();
    for way in 0..4 {
        let pop = async {
            match way {
                0 => redis.blpop(["jobs"], LONG).await,
                1 => redis.pipeline(redis.blpop(["jobs"], LONG)).await,
                2 => lease.blpop(["jobs"], LONG).await,
                _ => redis.watch(["k"], |tx| async move { tx.blpop(["jobs"], LONG).await }).await,
            }
        };
        tokio::select! {
            job = pop => panic!("{job:?}"),
            () = until_info(&server, "blocked_clients", "1") => {}
        }
        redis.rpush("jobs", ["a"]).await.unwrap();
        assert_eq!(redis.lrange("jobs", 0, -1).await.unwrap(), ["a"]);
        redis.del(["jobs"]).await.unwrap();
    }
    fails(redis.blpop(["jobs"], LONG).timeout(SHORT).await, ErrorKind::Timeout, "BLPOP");
    redis.rpush("jobs", ["a"]).await.unwrap();
    assert_eq!(redis.lrange("jobs", 0, -1).await.unwrap(), ["a"]);
}

#[tokio::test]
async fn a_cancelled_pop_takes_no_item_that_a_busy_server_sees_in_the_same_moment() {
    let (server, redis) = direct(|b| b).await;
    tokio::select! {
        job = redis.blpop(["jobs"], LONG) => panic!("{job:?}"),
        () = async {
            until_info(&server, "blocked_clients", "1").await;
            server.freeze();
            tokio::time::sleep(Duration::from_millis(50)).await;
        } => {}
    }
    let (pushed, ()) = tokio::join!(redis.rpush("jobs", ["a"]), async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        server.thaw();
    });
    pushed.unwrap();
    assert_eq!(redis.lrange("jobs", 0, -1).await.unwrap(), ["a"]);
}

#[tokio::test]
async fn wait_runs_on_the_link_that_wrote_or_not_at_all() {
    let primary = Server::start();
    let replica = Server::builder().replica_of(&primary).start();
    replica.wait_until_synced();
    let redis = patient(primary.url()).connect().await.unwrap();
    let wait = |millis: u32| redis.command("WAIT").arg(1).arg(millis).decode::<u32>();
    fails(wait(100).await, ErrorKind::Usage, "`pipeline`");
    fails(redis.pipeline((redis.get("n"), wait(100))).await, ErrorKind::Usage, "`lease`");
    fails(redis.multi((redis.incr("n"), wait(100))).await, ErrorKind::Usage, "transaction");
    assert_eq!(redis.pipeline((redis.incr("n"), wait(20_000))).await.unwrap(), (1, 1));

    // On a link that has written nothing new, WAIT would count the frozen replica.
    replica.freeze();
    assert_eq!(redis.pipeline((redis.incr("n"), wait(100))).await.unwrap(), (2, 0));
    let lease = redis.lease().await.unwrap();
    lease.incr("n").await.unwrap();
    assert_eq!(lease.command("WAIT").arg(1).arg(100).await.unwrap(), Value::Integer(0));
}
