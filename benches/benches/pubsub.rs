//! Fan-out and resubscription against a real server, each at two sizes. Equal throughput at both
//! sizes means linear growth.

use std::time::{Duration, Instant};

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use respire::{Client, Event, Subscription};
use respire_tests::Server;
use tokio::runtime::{Builder, Runtime};

const MESSAGES: u64 = 100;
const PAYLOAD: [u8; 64] = [b'x'; 64];

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// Publishes a burst to one channel, and reads it from every subscription.
async fn burst(redis: &Client, subscriptions: &mut [Subscription]) {
    let publish = |_| redis.command("PUBLISH").arg("news").arg(PAYLOAD);
    redis.pipeline((0..MESSAGES).map(publish).collect::<Vec<_>>()).await.unwrap();
    for subscription in subscriptions {
        for _ in 0..MESSAGES {
            let event = subscription.next().await;
            assert!(matches!(event, Some(Event::Message(message)) if message.payload() == PAYLOAD));
        }
    }
}

fn fan_out(criterion: &mut Criterion) {
    let (server, runtime) = (Server::start(), runtime());
    let redis = runtime.block_on(Client::connect(server.url())).unwrap();
    let mut group = criterion.benchmark_group("fan_out");
    for count in [100, 1_000] {
        let subscribe = |_| runtime.block_on(redis.subscribe(["news"])).unwrap();
        let mut subscriptions: Vec<_> = (0..count).map(subscribe).collect();
        group.throughput(Throughput::Elements(count * MESSAGES));
        group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
            bencher.iter(|| runtime.block_on(burst(&redis, &mut subscriptions)));
        });
    }
}

/// The time from a killed link to the gap, which comes once every channel is confirmed again.
async fn recover(server: &Server, channels: u64) -> Duration {
    // A new client each time, since one whose link keeps dying backs off.
    let redis = Client::connect(server.url()).await.unwrap();
    let mut all = redis.subscribe((0..channels).map(|n| format!("room:{n}"))).await.unwrap();
    server.call(["CLIENT", "KILL", "TYPE", "pubsub"]);
    let began = Instant::now();
    assert!(matches!(all.next().await, Some(Event::Gap(_))));
    let elapsed = began.elapsed();
    all.status().unwrap();
    elapsed
}

fn resubscribe(criterion: &mut Criterion) {
    let (server, runtime) = (Server::start(), runtime());
    let mut group = criterion.benchmark_group("resubscribe");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for count in [10_000, 100_000] {
        group.throughput(Throughput::Elements(count));
        group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
            bencher.iter_custom(|rounds| {
                (0..rounds).map(|_| runtime.block_on(recover(&server, count))).sum()
            });
        });
    }
}

criterion_group!(benches, fan_out, resubscribe);
criterion_main!(benches);
