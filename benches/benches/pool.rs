//! Checkout and return beside deadpool and bb8, over connections that cost nothing.
//!
//! The peers run in their cheapest set-up: deadpool with no timeouts, bb8 with no check on checkout.

use std::convert::Infallible;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use tokio::runtime::{Builder, Runtime};
use tokio::task::{JoinSet, yield_now};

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

trait Contestant: Clone + Send + Sync + 'static {
    const NAME: &str;
    fn with_size(size: u32) -> Self;
    fn borrow(&self) -> impl Future<Output = impl Send> + Send;
}

impl Contestant for respire_pool::Pool<Free> {
    const NAME: &str = "respire";

    fn with_size(size: u32) -> Self {
        Self::new(Free, respire_pool::Config::default().max_open(size as usize))
    }

    async fn borrow(&self) -> impl Send {
        self.get().await.unwrap()
    }
}

impl Contestant for deadpool::managed::Pool<Free> {
    const NAME: &str = "deadpool";

    fn with_size(size: u32) -> Self {
        Self::builder(Free).max_size(size as usize).build().unwrap()
    }

    async fn borrow(&self) -> impl Send {
        self.get().await.unwrap()
    }
}

impl Contestant for bb8::Pool<Free> {
    const NAME: &str = "bb8";

    fn with_size(size: u32) -> Self {
        Self::builder().max_size(size).test_on_check_out(false).build_unchecked(Free)
    }

    async fn borrow(&self) -> impl Send {
        self.get().await.unwrap()
    }
}

#[derive(Clone, Copy)]
struct Load {
    name: &'static str,
    tasks: u64,
    size: u32,
    /// Whether a task yields while it holds its connection, so that others have to queue.
    holds: bool,
}

const LOADS: [Load; 3] = [
    Load { name: "alone", tasks: 1, size: 16, holds: false },
    Load { name: "64 tasks, no queue", tasks: 64, size: 64, holds: false },
    Load { name: "64 tasks queue for 8", tasks: 64, size: 8, holds: true },
];

async fn run(pool: &impl Contestant, load: Load, checkouts: u64) -> Duration {
    let start = Instant::now();
    let mut tasks = JoinSet::new();
    for task in 0..load.tasks {
        let pool = pool.clone();
        tasks.spawn(async move {
            for _ in 0..(checkouts + task) / load.tasks {
                let connection = pool.borrow().await;
                if load.holds {
                    yield_now().await;
                }
                drop(black_box(connection));
            }
        });
    }
    tasks.join_all().await;
    start.elapsed()
}

fn measure<P: Contestant>(criterion: &mut Criterion, runtime: &Runtime, load: Load) {
    let pool = runtime.block_on(async { P::with_size(load.size) });
    criterion.bench_function(&format!("pool/{}/{}", load.name, P::NAME), |bencher| {
        bencher.iter_custom(|checkouts| runtime.block_on(run(&pool, load, checkouts)));
    });
}

fn checkout(criterion: &mut Criterion) {
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap();
    for load in LOADS {
        measure::<respire_pool::Pool<Free>>(criterion, &runtime, load);
        measure::<deadpool::managed::Pool<Free>>(criterion, &runtime, load);
        measure::<bb8::Pool<Free>>(criterion, &runtime, load);
    }
}

criterion_group!(benches, checkout);
criterion_main!(benches);
