use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;

use respire_pool::{Config, ErrorKind};
use tokio::time::{Instant, sleep};

use crate::fake::{borrow, ms, pool};

#[tokio::test(start_paused = true)]
async fn min_idle_is_opened_once_and_kept_up_within_max_open() {
    let pool = pool(Config::default().max_open(5).min_idle(3));
    *pool.manager().latency.lock() = ms(20);
    let start = Instant::now();
    sleep(ms(5)).await;
    pool.warm_up().await.unwrap();
    assert_eq!(
        (pool.stats().idle, pool.manager().dials.load(SeqCst), start.elapsed()),
        (3, 3, ms(20))
    );

    let _held = borrow(&pool, 3).await;
    sleep(ms(100)).await;
    assert_eq!((pool.stats().idle, pool.stats().open), (2, 5));
}

#[tokio::test(start_paused = true)]
async fn topping_up_backs_off_and_recovers() {
    let pool = pool(Config::default().min_idle(1));
    pool.manager().refusing.store(true, SeqCst);
    assert_eq!(pool.warm_up().await.unwrap_err().kind(), ErrorKind::Connect);
    sleep(ms(10_000)).await;
    assert!((10..30).contains(&pool.stats().dial_failures), "{pool:?}");
    pool.manager().refusing.store(false, SeqCst);
    sleep(ms(1010)).await;
    assert_eq!(pool.stats().idle, 1);
}

#[tokio::test(start_paused = true)]
async fn unused_connections_are_reaped_down_to_min_idle_though_they_pass_checks() {
    let pool = pool(Config::default().min_idle(2).idle_timeout(ms(1000)).check_interval(ms(100)));
    drop(borrow(&pool, 6).await);
    sleep(ms(990)).await;
    assert_eq!(pool.stats().idle, 6);
    assert!(pool.manager().checks.load(SeqCst) > 6);
    sleep(ms(5000)).await;
    assert_eq!(
        (pool.stats().idle, pool.stats().discards.idle_timeout, pool.stats().opened),
        (2, 4, 6)
    );
}

#[tokio::test(start_paused = true)]
async fn dead_and_retired_connections_are_replaced_in_the_background() {
    let pool = pool(Config::default().min_idle(4).check_interval(ms(100)).max_lifetime(ms(10_000)));
    pool.warm_up().await.unwrap();
    pool.manager().broken_below.store(1, SeqCst);
    pool.manager().silent_below.store(2, SeqCst);
    pool.manager().failing_below.store(3, SeqCst);
    sleep(ms(2000)).await;
    let stats = pool.stats();
    assert_eq!((stats.idle, stats.discards.broken, stats.discards.failed_check), (4, 1, 2));
    sleep(ms(13_000)).await;
    assert_eq!((pool.stats().idle, pool.stats().discards.max_lifetime), (4, 4));
}

#[tokio::test(start_paused = true)]
async fn lifetimes_are_spread_below_the_limit() {
    let pool = pool(Config::default().max_lifetime(ms(1000)));
    let mut lifetimes = BTreeSet::new();
    for id in 0..20 {
        let start = Instant::now();
        while pool.get().await.unwrap().id == id {
            sleep(ms(1)).await;
        }
        lifetimes.insert(start.elapsed());
    }
    assert!(
        lifetimes.len() > 5 && lifetimes.iter().all(|age| (ms(900)..=ms(1000)).contains(age)),
        "{lifetimes:?}"
    );
}
