use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use respire_pool::{Config, ErrorKind, Pooled};
use tokio::time::{Instant, sleep, timeout};

use crate::fake::{borrow, ms, pool};

#[tokio::test(start_paused = true)]
async fn the_last_returned_is_lent_first_and_a_busy_one_is_never_checked() {
    let pool = pool(Config::default());
    drop(borrow(&pool, 3).await);
    for _ in 0..20 {
        let connection = pool.get().await.unwrap();
        assert_eq!(connection.id, 2);
        sleep(ms(1100)).await;
    }
    assert_eq!(pool.manager().checks.load(SeqCst), 0);
    sleep(ms(1000)).await;
    assert_eq!(pool.get().await.unwrap().id, 2);
    assert_eq!(pool.manager().checks.load(SeqCst), 1);
}

#[tokio::test(start_paused = true)]
async fn waiters_are_served_in_order_and_ahead_of_newcomers() {
    let pool = pool(Config::default().max_open(1));
    let held = pool.get().await.unwrap();
    let served = Arc::new(Mutex::new(Vec::new()));
    for n in 0..10 {
        let (pool, served) = (pool.clone(), served.clone());
        tokio::spawn(async move {
            let _connection = pool.get().await.unwrap();
            served.lock().push(n);
        });
        sleep(ms(1)).await;
    }
    assert_eq!(pool.stats().waiting, 10);
    drop(held);
    let _last = pool.get().await.unwrap();
    assert_eq!(*served.lock(), Vec::from_iter(0..10));
    let stats = pool.stats();
    assert_eq!(
        (stats.waits, stats.wait_time, stats.in_use, stats.open, stats.opened),
        (11, ms(55), 1, 1, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_full_pool_says_what_to_raise_when_each_wait_is_up() {
    let pool = pool(Config::default().max_open(2).checkout_timeout(ms(100)));
    let _held = borrow(&pool, 2).await;
    let late = |delay| {
        let pool = pool.clone();
        tokio::spawn(async move {
            sleep(ms(delay)).await;
            let start = Instant::now();
            (pool.get().await.unwrap_err(), start.elapsed())
        })
    };
    for waiter in [late(0), late(0), late(30), late(99), late(500)] {
        let (error, waited) = waiter.await.unwrap();
        assert_eq!((error.kind(), waited), (ErrorKind::Exhausted, ms(100)));
        assert!(error.to_string().contains("raise `max_open` or `checkout_timeout`"), "{error}");
    }
    assert_eq!((pool.stats().timeouts, pool.stats().waiting), (5, 0));
}

#[tokio::test(start_paused = true)]
async fn surplus_and_discarded_connections_are_closed() {
    let pool = pool(Config::default().max_idle(2));
    drop(borrow(&pool, 5).await);
    Pooled::discard(pool.get().await.unwrap());
    let stats = pool.stats();
    assert_eq!((stats.idle, stats.discards.max_idle, stats.discards.requested), (1, 3, 1));
    assert_eq!(pool.manager().alive(), 1);
}

#[tokio::test(start_paused = true)]
async fn zero_means_zero() {
    let error =
        pool(Config::default().max_open(0).min_idle(3)).get().now_or_never().unwrap().unwrap_err();
    assert!(error.to_string().contains("raise `max_open`"), "{error}");

    let impatient = pool(Config::default().max_open(1).checkout_timeout(Duration::ZERO));
    let _held = impatient.get().await.unwrap();
    assert_eq!(impatient.get().now_or_never().unwrap().unwrap_err().kind(), ErrorKind::Exhausted);

    let config = Config::default;
    for config in [config().max_idle(0), config().idle_timeout(ms(0)), config().max_lifetime(ms(0))]
    {
        let pool = pool(config);
        assert_eq!(pool.get().await.unwrap().id, 0);
        assert_eq!(pool.get().await.unwrap().id, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn every_mix_of_extreme_settings_lends_a_connection() {
    for bits in 0..1 << 10 {
        let time = |bit: u32| if bits >> bit & 1 == 0 { Duration::ZERO } else { Duration::MAX };
        let size = |bit: u32| if bits >> bit & 1 == 0 { 0 } else { usize::MAX };
        let pool = pool(
            Config::default()
                .max_open(if size(0) == 0 { 1 } else { size(1).max(2) })
                .max_idle(size(2))
                .min_idle(if size(0) == 0 { size(1) } else { 1 })
                .idle_timeout(time(3))
                .max_lifetime(time(4))
                .dial_timeout(time(5))
                .checkout_timeout(time(6))
                .check_after(time(7))
                .check_interval(time(8))
                .check_timeout(time(9)),
        );
        pool.warm_up().await.unwrap();
        let held = pool.get().await.unwrap();
        let _ = timeout(ms(30), pool.get()).await;
        drop(held);
        sleep(ms(30)).await;
        pool.get().await.unwrap();
        assert!(pool.stats().opened < 30, "{pool:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn sixty_four_are_lent_at_once_by_default() {
    let pool = pool(Config::default());
    let _held = borrow(&pool, 64).await;
    assert!(pool.get().await.is_err());
}
