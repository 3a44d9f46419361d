//! Round trips, pipelines and concurrency, beside redis-rs.

use criterion::{Criterion, Throughput};
use futures_util::future::try_join_all;
use respire_benches::contestants::{Contestant, RedisRs, Respire};
use respire_benches::data::{ENTRIES, entry};
use respire_benches::target::{Kind, Target};
use tokio::runtime::Runtime;

const TASKS: usize = 64;
const CALLS_EACH: usize = 50;

fn contestant<C: Contestant>(criterion: &mut Criterion, name: &str, target: &Target) {
    let runtime = Runtime::new().unwrap();
    let client = runtime.block_on(C::connect(target)).unwrap();
    let gets = async |tasks: usize| {
        let task = |task| {
            let mut client = client.clone();
            tokio::spawn(async move {
                for entry in (task..).take(CALLS_EACH).map(entry) {
                    assert_eq!(client.get(&entry.key).await.as_ref(), Some(&entry.value));
                }
            })
        };
        try_join_all((0..tasks).map(task)).await.unwrap();
    };
    for (group, tasks) in [("round trips", 1), ("64 tasks", TASKS)] {
        let mut group = criterion.benchmark_group(group);
        group.throughput(Throughput::Elements((tasks * CALLS_EACH) as u64));
        group.bench_function(name, |bencher| bencher.to_async(&runtime).iter(|| gets(tasks)));
    }
    for len in [100, 1_000] {
        let pipeline =
            async || assert_eq!(client.clone().pipeline(&ENTRIES[..len]).await.len(), len);
        let mut group = criterion.benchmark_group(format!("pipeline of {len}"));
        group.throughput(Throughput::Elements(len as u64));
        group.bench_function(name, |bencher| bencher.to_async(&runtime).iter(&pipeline));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let target = Target::start(Kind::Plain);
    contestant::<Respire>(&mut criterion, "respire", &target);
    contestant::<RedisRs>(&mut criterion, "redis-rs", &target);
    criterion.final_summary();
}
