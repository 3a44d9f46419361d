use std::sync::atomic::Ordering::SeqCst;

use futures_util::FutureExt;
use respire_pool::{Config, Pool, Pooled};
use tokio::task::{JoinSet, yield_now};
use tokio::time::{sleep, timeout};

use crate::fake::{Fake, borrow, ms, pool};

async fn assert_intact(pool: &Pool<Fake>, size: usize) {
    let held = borrow(pool, size).await;
    let stats = pool.stats();
    assert_eq!((stats.in_use, stats.open, stats.opening, stats.waiting), (held.len(), size, 0, 0));
    assert_eq!(pool.manager().most_alive.load(SeqCst), size);
    let d = stats.discards;
    let closed =
        d.broken + d.failed_check + d.idle_timeout + d.max_lifetime + d.max_idle + d.requested;
    assert_eq!(stats.opened, closed + size as u64);
}

#[tokio::test(start_paused = true)]
async fn a_thousand_checkouts_cancelled_at_random_leave_both_slots() {
    let pool =
        pool(Config::default().max_open(2).min_idle(1).check_after(ms(1)).max_lifetime(ms(60)));
    *pool.manager().latency.lock() = ms(3);
    let mut random = fastrand::Rng::with_seed(7);
    let mut tasks = JoinSet::new();
    for _ in 0..1000 {
        let (pool, start, patience) = (pool.clone(), random.u64(0..3000), random.u64(0..8));
        tasks.spawn(async move {
            sleep(ms(start)).await;
            let Ok(connection) = timeout(ms(patience), pool.get()).await else { return false };
            sleep(ms(2)).await;
            connection.is_ok()
        });
    }
    let served = tasks.join_all().await.into_iter().filter(|served| *served).count();
    assert!((100..900).contains(&served), "{served}");
    assert_intact(&pool, 2).await;
}

#[tokio::test(start_paused = true)]
async fn a_waiter_cancelled_after_its_turn_came_passes_it_on() {
    for give_up in [drop, Pooled::discard] {
        let pool = pool(Config::default().max_open(1));
        let held = pool.get().await.unwrap();
        let (mut first, mut second) = (Box::pin(pool.get()), Box::pin(pool.get()));
        assert!((&mut first).now_or_never().is_none() && (&mut second).now_or_never().is_none());
        give_up(held);
        drop(first);
        second.now_or_never().unwrap().unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn threads_that_borrow_cancel_and_discard_never_exceed_the_limit() {
    let pool =
        pool(Config::default().max_open(3).max_idle(2).min_idle(1).checkout_timeout(ms(60_000)));
    let mut tasks = JoinSet::new();
    for seed in 0..16 {
        let pool = pool.clone();
        tasks.spawn(async move {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..1000 {
                match random.u8(0..8) {
                    0 => Pooled::discard(pool.get().await.unwrap()),
                    1..4 => tokio::select! { _ = pool.get() => {}, () = yield_now() => {} },
                    _ => {
                        let _connection = pool.get().await.unwrap();
                        yield_now().await;
                    }
                }
            }
        });
    }
    tasks.join_all().await;
    assert_intact(&pool, 3).await;
}
