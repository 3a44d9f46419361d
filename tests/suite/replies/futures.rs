//! Calls are ordinary futures.

use std::time::Duration;

use futures_util::future::{join_all, poll_immediate};
use respire::ErrorKind;
use tokio::task::{JoinSet, yield_now};

use crate::failures::{LONG, fails};
use crate::runners::on_every_topology;

/// Polls `call` at most `polls` times, and drops it.
async fn abandon(call: impl Future, polls: usize, pause: bool) {
    let mut call = std::pin::pin!(call);
    for _ in 0..polls {
        if poll_immediate(&mut call).await.is_some() {
            return;
        }
        if pause { tokio::time::sleep(Duration::from_millis(1)).await } else { yield_now().await }
    }
}

#[test]
fn a_call_dropped_at_any_point_leaves_no_reply_for_the_next() {
    on_every_topology(|redis| async move {
        redis.pipeline((redis.set("{k}a", "A"), redis.set("{k}b", "B"))).await.unwrap();
        for (polls, pause) in (0..8).flat_map(|polls| [(polls, false), (polls, true)]) {
            let reads = || [redis.get("{k}a"), redis.get("{k}a")];
            let watch = redis.watch(["{k}a"], |tx| async move { tx.multi(tx.get("{k}a")).await });
            abandon(redis.get("{k}a"), polls, pause).await;
            abandon(redis.pipeline(reads()), polls, pause).await;
            abandon(redis.multi(reads()), polls, pause).await;
            abandon(watch, polls, pause).await;
            abandon(redis.blpop(["{k}none"], LONG), polls, pause).await;
            abandon(async { redis.lease().await?.get("{k}a").await }, polls, pause).await;
            assert_eq!(redis.get("{k}b").await.unwrap().unwrap(), "B");
            assert_eq!(redis.lease().await.unwrap().get("{k}b").await.unwrap().unwrap(), "B");
        }
    });
}

#[test]
fn nothing_is_sent_before_the_first_poll() {
    on_every_topology(|redis| async move {
        drop((redis.incr("n"), redis.pipeline(redis.incr("n")), redis.multi(redis.incr("n"))));
        let second = redis.incr("n");
        assert_eq!(redis.incr("n").await.unwrap(), 1);
        assert_eq!(second.await.unwrap(), 2);
    });
}

#[test]
fn calls_work_in_join_all_select_and_spawn() {
    on_every_topology(|redis| async move {
        let counts = join_all((0..100).map(|n| redis.incrby(n, n))).await;
        assert!(counts.into_iter().map(Result::unwrap).eq(0..100));

        tokio::select! {
            job = redis.blpop(["jobs"], LONG) => panic!("{job:?}"),
            seven = redis.get(7) => assert_eq!(seven.unwrap().unwrap(), "7"),
        }

        let mut tasks = JoinSet::new();
        for n in 0..20 {
            let redis = redis.clone();
            tasks.spawn(async move {
                assert_eq!(redis.incr(n).await.unwrap(), n + 1);
                assert_eq!(redis.pipeline(vec![redis.incr(n)]).await.unwrap(), [n + 2]);
                assert_eq!(redis.multi((redis.incr(n),)).each().await.unwrap().0.unwrap(), n + 3);
                assert_eq!(redis.lease().await.unwrap().incr(n).await.unwrap(), n + 4);
            });
        }
        tasks.join_all().await;
    });
}

#[test]
fn a_call_runs_once_however_it_is_polled() {
    on_every_topology(|redis| async move {
        let mut call = redis.incr("n");
        assert_eq!((&mut call).await.unwrap(), 1);
        fails((&mut call).await, ErrorKind::Usage, "polled again");
        fails(redis.pipeline(call).await, ErrorKind::Usage, "");
        let mut batch = redis.pipeline(redis.incr("n"));
        assert_eq!((&mut batch).await.unwrap(), 2);
        fails(batch.await, ErrorKind::Usage, "finished");
        assert_eq!(redis.incr("n").await.unwrap(), 3);
    });
}
