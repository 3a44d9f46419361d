//! Checkout and return beside deadpool and bb8, over connections that cost nothing.
//!
//! The peers run in their cheapest set-up: deadpool with no timeouts, bb8 with no check on checkout.

use std::convert::Infallible;
use std::hint::black_box;

use tokio::task::yield_now;

use crate::meter::Sample;
use crate::row::Trial;

const IN_A_TURN: usize = 256;

struct Free;

impl respire_pool::Manager for Free {
    type Connection = u64;
    type Error = Infallible;

    async fn connect(&self) -> Result<u64, Infallible> {
        Ok(0)
    }

    async fn check(&self, _: &mut u64) -> Result<(), Infallible> {
        Ok(())
    }
}

impl deadpool::managed::Manager for Free {
    type Type = u64;
    type Error = Infallible;

    async fn create(&self) -> Result<u64, Infallible> {
        Ok(0)
    }

    async fn recycle(
        &self,
        _: &mut u64,
        _: &deadpool::managed::Metrics,
    ) -> deadpool::managed::RecycleResult<Infallible> {
        Ok(())
    }
}

impl bb8::ManageConnection for Free {
    type Connection = u64;
    type Error = Infallible;

    async fn connect(&self) -> Result<u64, Infallible> {
        Ok(0)
    }

    async fn is_valid(&self, _: &mut u64) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut u64) -> bool {
        false
    }
}

/// The size is in connections. If there are fewer than tasks, a task yields while it holds one, so
/// that the others have to queue.
macro_rules! check_out {
    ($trial:expr, $pool:expr) => {{
        let (pool, holds) = ($pool, $trial.size < $trial.tasks);
        let sample = repeat!($trial, pool.clone(), |pool, _| {
            for _ in 0..IN_A_TURN {
                let connection = pool.get().await.unwrap();
                if holds {
                    yield_now().await;
                }
                drop(black_box(connection));
            }
            yield_now().await;
        });
        Some(sample.each_of(IN_A_TURN))
    }};
}

pub(crate) async fn respire(trial: Trial<'_>) -> Option<Sample> {
    let config = respire_pool::Config::default().max_open(trial.size);
    check_out!(trial, respire_pool::Pool::new(Free, config))
}

pub(crate) async fn deadpool(trial: Trial<'_>) -> Option<Sample> {
    check_out!(
        trial,
        deadpool::managed::Pool::<Free>::builder(Free).max_size(trial.size).build().unwrap()
    )
}

pub(crate) async fn bb8(trial: Trial<'_>) -> Option<Sample> {
    let builder = bb8::Pool::builder().max_size(trial.size as u32).test_on_check_out(false);
    check_out!(trial, builder.build_unchecked(Free))
}
