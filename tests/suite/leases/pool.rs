//! The pool, as a client's callers meet it.

use std::time::{Duration, Instant};

use futures_util::future::{join_all, poll_immediate};
use respire::ErrorKind;
use tokio::task::yield_now;
use tokio::time::sleep;

use crate::failures::{LONG, SHORT, SLACK, direct, fails, proxied};

#[tokio::test]
async fn cancelled_checkouts_lose_no_slot() {
    let (_server, redis) = direct(|b| b.pool_max_open(2)).await;
    let cancel = |seed| {
        let (redis, mut random) = (&redis, fastrand::Rng::with_seed(seed));
        async move {
            for _ in 0..250 {
                let mut work = Box::pin(async { redis.lease().await?.ping().await });
                for _ in 0..random.u32(..20) {
                    if poll_immediate(&mut work).await.is_some() {
                        break;
                    }
                    yield_now().await;
                }
            }
        }
    };
    join_all((0..4).map(cancel)).await;
    let (first, second) = (redis.lease().await.unwrap(), redis.lease().await.unwrap());
    assert_eq!((first.incr("n").await.unwrap(), second.incr("n").await.unwrap()), (1, 2));
}

#[tokio::test]
async fn an_exhausted_pool_names_its_setting_and_leaves_other_calls_alone() {
    let (_server, redis) = direct(|b| b.pool_max_open(1).pool_checkout_timeout(2 * SHORT)).await;
    let _held = redis.lease().await.unwrap();
    let watch = redis.watch(["k"], |tx| async move { tx.ping().await });
    let (lease, pop, hurried, watch) = tokio::join!(
        redis.lease(),
        redis.blpop(["jobs"], LONG),
        redis.blpop(["jobs"], LONG).timeout(SHORT),
        watch
    );
    for result in [lease.map(drop), pop.map(drop), hurried.map(drop), watch] {
        assert!(!fails(result, ErrorKind::PoolExhausted, "`pool_max_open`").may_have_run());
    }
    assert_eq!(redis.multi(redis.incr("n")).await.unwrap(), 1);
}

#[tokio::test]
async fn waiters_wake_when_every_returned_link_is_broken() {
    let (_server, proxy, redis) = proxied(|b| b.pool_max_open(2)).await;
    let held = (redis.lease().await.unwrap(), redis.lease().await.unwrap());
    let waiters = join_all((0..6).map(|_| async { redis.lease().await?.incr("n").await }));
    let (counts, ()) = tokio::join!(biased; waiters, async {
        proxy.cut_all();
        assert!(held.0.ping().await.is_err() && held.1.ping().await.is_err());
        drop(held);
    });
    assert_eq!(counts.into_iter().map(Result::unwrap).sum::<i64>(), 21);
}

#[tokio::test]
async fn a_failing_dial_gives_the_real_error() {
    let (_server, proxy, redis) = proxied(|b| b.pool_max_open(2).timeout(2 * SHORT)).await;
    let held = (redis.lease().await.unwrap(), redis.lease().await.unwrap());
    proxy.refuse();
    let start = Instant::now();
    let leases = join_all((0..8).map(|_| redis.lease()));
    let pops = join_all((0..8).map(|_| redis.blpop(["jobs"], LONG)));
    let (leases, pops, ()) = tokio::join!(leases, pops, async {
        sleep(Duration::from_millis(20)).await;
        held.0.close();
        held.1.close();
    });
    for (lease, pop) in leases.into_iter().zip(pops) {
        fails(lease, ErrorKind::Connection, "refused");
        assert!(pop.as_ref().unwrap_err().to_string().contains("refused"), "{pop:?}");
    }
    assert!(start.elapsed() < 2 * SHORT + SLACK);
}
