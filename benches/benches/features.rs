//! Each feature's main call beside a plain GET: alone, from 64 tasks, and in round trips.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt};
use respire::{Client, Json, Result, Script};
use respire_benches::data::{ELEMENTS, entry};
use respire_benches::meter::Round;
use respire_benches::target::{Kind, Target};
use respire_benches::works::closed_loop;
use respire_cache::Cache;
use respire_recipes::{
    Counters, Lock, Quota, Ranking, RankingWindow, RateLimiter, Revocations, Sessions,
};
use respire_tests::Proxy;
use serde::{Deserialize, Serialize};

const ROUNDS: usize = 5;
const ROUND: Round = Round { length: Duration::from_millis(100), counting: false };
const MINUTE: Duration = Duration::from_secs(60);
/// How late the proxy makes each reply, when round trips are counted.
const DELAY: Duration = Duration::from_millis(40);

static ADD: Script<i64> = Script::new("return redis.call('INCRBY', KEYS[1], ARGV[1])");

type Feature = Arc<dyn Fn(usize) -> BoxFuture<'static, Result<()>> + Send + Sync>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct User {
    name: String,
    age: u32,
    admin: bool,
}

fn feature<S, F>(state: &S, call: impl Fn(S, usize) -> F + Send + Sync + 'static) -> Feature
where
    S: Clone + Send + Sync + 'static,
    F: Future<Output = Result<()>> + Send + 'static,
{
    let state = state.clone();
    Arc::new(move |n| Box::pin(call(state.clone(), n)))
}

fn ada() -> User {
    User { name: "Ada Lovelace".into(), age: 36, admin: true }
}

async fn client_features(redis: &Client) -> Result<Vec<(&'static str, Feature)>> {
    redis.set("json", Json(ada())).await?;
    redis.hset_fields("struct", &ada()).await?;
    Ok(vec![
        (
            "GET",
            feature(redis, async |redis, n| {
                assert_eq!(redis.get(&entry(n).key).await?.as_ref(), Some(&entry(n).value));
                Ok(())
            }),
        ),
        (
            "GET as JSON",
            feature(redis, async |redis, _| {
                assert_eq!(
                    redis.get("json").json::<Option<User>>().await?.map(|user| user.age),
                    Some(36)
                );
                Ok(())
            }),
        ),
        (
            "HGETALL as a struct",
            feature(redis, async |redis, _| {
                assert_eq!(
                    redis.hgetall("struct").fields::<Option<User>>().await?.map(|user| user.age),
                    Some(36)
                );
                Ok(())
            }),
        ),
        (
            "Script",
            feature(redis, async |redis, n| {
                redis.eval(&ADD, [&entry(n).counter], (1,)).await.map(drop)
            }),
        ),
        (
            "MULTI of two",
            feature(redis, async |redis, n| {
                let key = &entry(n).counter;
                redis.multi((redis.incr(key), redis.expire(key, MINUTE))).await.map(drop)
            }),
        ),
        (
            "watch: GET, then MULTI",
            feature(redis, async |redis, n| {
                let key = &entry(n).counter;
                redis
                    .watch([key], |tx| async move {
                        let count: Option<i64> = tx.get(key).decode().await?;
                        tx.multi(tx.set(key, count.unwrap_or(0) + 1)).await
                    })
                    .await
            }),
        ),
        (
            "RPUSH, then BLPOP",
            feature(redis, async |redis, _| {
                redis.rpush("jobs", ["job"]).await?;
                assert!(redis.blpop(["jobs"], MINUTE).await?.is_some());
                Ok(())
            }),
        ),
        (
            "HSCAN of 1,000",
            feature(redis, async |redis, _| {
                let fields: Vec<_> = redis.hscan("hash").boxed().try_collect().await?;
                assert_eq!(fields.len(), ELEMENTS);
                Ok(())
            }),
        ),
    ])
}

async fn recipes(redis: &Client) -> Result<Vec<(&'static str, Feature)>> {
    let limiter = |quota| {
        feature(&RateLimiter::new(redis, "api", quota), async |limiter, n| {
            assert!(limiter.check(n % 4096).await?.allowed());
            Ok(())
        })
    };
    let rank = |ranking: Ranking<u64>| {
        feature(&ranking, async |ranking, n| ranking.add(n as u64 % 4096, 1).await.map(drop))
    };
    let cache: Cache<User> = Cache::builder(redis, "users").ttl(MINUTE).build();
    let sessions = Sessions::new(redis, "app");
    let cookie: Arc<str> = sessions.create("ada", ada()).await?.id().expose().into();
    let revocations = Revocations::start(redis, "api").await?;
    revocations.revoke("old", SystemTime::now() + MINUTE).await?;
    Ok(vec![
        (
            "Cache: a hit in Redis",
            feature(&cache, async |cache, n| {
                let user = cache
                    .get_or_load(n % 4096, async || Ok::<_, respire::Error>(Some(ada())))
                    .await;
                assert!(user.is_ok_and(|user| user.is_some()));
                Ok(())
            }),
        ),
        (
            "Lock: acquire, then release",
            feature(redis, async |redis, _| {
                let guard = Lock::new(&redis, fastrand::u64(..)).try_acquire().await?;
                assert!(guard.expect("a free lock").release().await?);
                Ok(())
            }),
        ),
        ("Limiter: fixed window", limiter(Quota::fixed_window(1_000_000, MINUTE))),
        ("Limiter: sliding window", limiter(Quota::sliding_window(10_000, MINUTE))),
        ("Limiter: token bucket", limiter(Quota::token_bucket(1_000_000, MINUTE))),
        (
            "Session: load",
            feature(&(sessions, cookie), async |(sessions, cookie), _| {
                assert!(sessions.load(&*cookie).await?.is_some());
                Ok(())
            }),
        ),
        (
            "Revocation: check",
            feature(&revocations, async |revocations, n| {
                assert!(revocations.check(&entry(n).value).await.allowed());
                Ok(())
            }),
        ),
        ("Ranking: add, all time", rank(Ranking::all_time(redis, "all"))),
        (
            "Ranking: add, moving window",
            rank(Ranking::moving(redis, "hot", RankingWindow::new(24, MINUTE))),
        ),
        (
            "Counter: add",
            feature(&Counters::<u64>::new(redis, "views"), async |views, n| {
                views.incr(n as u64 % 4096).await.map(drop)
            }),
        ),
    ])
}

async fn all(url: String) -> Result<Vec<(&'static str, Feature)>> {
    let redis = Client::connect(url).await?;
    Ok([client_features(&redis).await?, recipes(&redis).await?].concat())
}

/// The medians of latency, rate and CPU.
async fn measure(feature: &Feature, tasks: usize) -> [f64; 3] {
    let mut samples = Vec::new();
    for _ in 0..ROUNDS {
        let call = async |feature: Feature, n| {
            feature(n).await.expect("the call works");
            feature
        };
        samples.push(closed_loop(feature.clone(), tasks, ROUND, call).await);
    }
    std::array::from_fn(|figure| {
        let mut figures: Vec<_> =
            samples.iter().map(|sample| [sample.p50, sample.rate, sample.cpu][figure]).collect();
        figures.sort_by(f64::total_cmp);
        figures[ROUNDS / 2]
    })
}

#[tokio::main]
async fn main() -> Result<()> {
    let target =
        tokio::task::spawn_blocking(|| Target::start(Kind::Plain)).await.expect("a server");
    let proxy = Proxy::start(target.address());
    let (direct, delayed) = (all(target.url()).await?, all(proxy.url()).await?);
    proxy.delay(DELAY);
    println!(
        "| Call | Round trips | Alone: p50 µs | 64 tasks: k/s | 64 tasks: CPU ns |\n|---|--:|--:|--:|--:|"
    );
    for ((name, feature), (_, delayed)) in direct.iter().zip(&delayed) {
        let ([latency, ..], [_, rate, cpu]) =
            (measure(feature, 1).await, measure(feature, 64).await);
        // The first call may open a connection or send a script's source.
        delayed(0).await?;
        let start = Instant::now();
        delayed(0).await?;
        let round_trips = start.elapsed().div_duration_f64(DELAY).floor();
        println!("| {name} | {round_trips} | {latency:.0} | {:.1} | {cpu:.0} |", rate / 1000.0);
    }
    Ok(())
}
