//! A hit in `Cache`: in its local level beside moka, and in Redis beside a bare GET with the same
//! decoding. A time is what each thread takes for one hit.

use std::future::ready;
use std::hint::black_box;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use futures_util::FutureExt;
use futures_util::future::join_all;
use respire::{Client, Json};
use respire_cache::Cache;
use respire_tests::Server;
use tokio::runtime::Runtime;

const CAPACITY: usize = 10_000;
const IDS: u64 = 4096;
const TTL: Duration = Duration::from_secs(3600);

fn value(id: u64) -> String {
    format!("{id:-<width$}", width = 32 + id as usize % 64)
}

async fn hit(cache: &Cache<String>, id: u64) -> usize {
    cache.get_or_load(id, || ready(Err("a miss"))).await.unwrap().unwrap().len()
}

fn from_threads(criterion: &mut Criterion, name: &str, hit: impl Fn(u64) -> usize + Sync) {
    for threads in [1, 2] {
        let run = |seed, hits| {
            let mut random = fastrand::Rng::with_seed(seed);
            (0..hits).for_each(|_| _ = black_box(hit(random.u64(..IDS))));
        };
        criterion.bench_function(&format!("cache/local hit/{threads} threads/{name}"), |bencher| {
            bencher.iter_custom(|hits| {
                let start = Instant::now();
                thread::scope(|scope| {
                    (0..threads).for_each(|n| _ = scope.spawn(move || run(n, hits)))
                });
                start.elapsed()
            });
        });
    }
}

fn hits(criterion: &mut Criterion) {
    let (server, runtime) = (Server::start(), Runtime::new().unwrap());
    let redis = runtime.block_on(Client::connect(server.url())).unwrap();
    let builder = || Cache::builder(&redis, "bench").ttl(TTL).budget(TTL);
    let (local, remote) = (builder().local(CAPACITY).local_ttl(TTL).build(), builder().build());
    let moka = moka::sync::Cache::builder().max_capacity(CAPACITY as u64).time_to_live(TTL).build();
    runtime.block_on(async {
        for id in 0..IDS {
            local.get_or_load(id, || ready(Ok::<_, ()>(Some(value(id))))).await.unwrap();
            redis.set(id, Json(value(id))).await.unwrap();
            moka.insert(id, Arc::new(value(id)));
        }
    });
    moka.run_pending_tasks();

    from_threads(criterion, "respire", |id| hit(&local, id).now_or_never().expect("a local hit"));
    from_threads(criterion, "moka", |id| moka.get(&id).expect("a hit").len());

    let get = async |id: u64| redis.get(id).json::<Option<String>>().await.unwrap().unwrap().len();
    for at_once in [1, 64] {
        let ids = || (0..at_once).map(|_| fastrand::u64(..IDS));
        criterion.bench_function(
            &format!("cache/redis hit/{at_once} at once/respire"),
            |bencher| {
                bencher.to_async(&runtime).iter(|| join_all(ids().map(|id| hit(&remote, id))));
            },
        );
        criterion.bench_function(
            &format!("cache/redis hit/{at_once} at once/bare GET"),
            |bencher| {
                bencher.to_async(&runtime).iter(|| join_all(ids().map(get)));
            },
        );
    }
}

criterion_group!(benches, hits);
criterion_main!(benches);
