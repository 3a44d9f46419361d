use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use respire_pool::{Config, ErrorKind};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::time::{Instant, sleep};

use crate::fake::{borrow, ms, pool};

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn closing_ends_waits_dials_and_returns() {
    let pool = pool(Config::default().max_open(2));
    let held = pool.get().await.unwrap();
    *pool.manager().latency.lock() = ms(1000);
    let start = Instant::now();
    let (dialling, waiting, ()) = tokio::join!(pool.get(), pool.get(), async {
        sleep(ms(10)).await;
        pool.close();
    });
    for result in [dialling, waiting, pool.get().await] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Closed);
    }
    assert_eq!(pool.warm_up().await.unwrap_err().kind(), ErrorKind::Closed);
    drop(held);
    assert_eq!(
        (start.elapsed(), pool.manager().alive(), pool.stats().discards.closed),
        (ms(10), 0, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn dropping_the_last_handle_leaves_no_task_or_connection() {
    let pool = pool(Config::default().min_idle(3));
    let token = Arc::downgrade(&pool.manager().token);
    pool.warm_up().await.unwrap();
    let held = pool.clone().get().await.unwrap();
    drop(pool);
    sleep(ms(1)).await;
    assert_eq!(Handle::current().metrics().num_alive_tasks(), 0);
    assert_eq!(token.strong_count(), 2, "the manager and the lent connection");
    drop(held);
    assert_eq!(token.strong_count(), 0);
}

#[test]
fn a_pool_made_outside_a_runtime_moves_from_one_to_the_next() {
    let pool = pool(Config::default().min_idle(2));
    for _ in 0..2 {
        let dead = pool.manager().dials.load(SeqCst);
        pool.manager().failing_below.store(dead, SeqCst);
        runtime().block_on(async {
            let held = pool.get().await.unwrap();
            assert!(held.id >= dead);
            sleep(ms(100)).await;
            assert_eq!(pool.stats().idle, 2);
        });
    }
}

#[test]
fn waits_end_on_time_while_the_first_runtime_stands_still() {
    let pool = pool(Config::default().max_open(1).checkout_timeout(ms(100)));
    let first = Builder::new_current_thread().enable_time().build().unwrap();
    let _held = first.block_on(borrow(&pool, 1));
    let mut abandoned = Box::pin(pool.get());
    assert!(
        first.block_on(async { futures_util::FutureExt::now_or_never(&mut abandoned) }).is_none()
    );
    let second = Builder::new_current_thread().enable_time().build().unwrap();
    assert_eq!(second.block_on(pool.get()).unwrap_err().kind(), ErrorKind::Exhausted);
}

#[test]
fn a_runtime_with_its_own_threads_times_the_waits_of_another() {
    let pool = pool(Config::default().max_open(1).checkout_timeout(ms(100)));
    let first = Runtime::new().unwrap();
    let _held = first.block_on(borrow(&pool, 1));
    first.block_on(async { sleep(ms(20)).await });
    let second = Builder::new_current_thread().enable_time().build().unwrap();
    assert_eq!(second.block_on(pool.get()).unwrap_err().kind(), ErrorKind::Exhausted);
}

#[test]
fn a_wait_outlives_the_runtime_that_was_timing_it() {
    let pool = pool(Config::default().max_open(1).checkout_timeout(ms(100)));
    let mut waiting = Box::pin(pool.get());
    let _held = Runtime::new().unwrap().block_on(async {
        let held = pool.get().await.unwrap();
        sleep(ms(20)).await;
        assert!(futures_util::FutureExt::now_or_never(&mut waiting).is_none());
        held
    });
    assert_eq!(Runtime::new().unwrap().block_on(waiting).unwrap_err().kind(), ErrorKind::Exhausted);
}
