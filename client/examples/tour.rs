//! A short tour of the client. `make demo` runs it against a throwaway server.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use respire::{Client, Error};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::var("REDIS_URL").map_err(|_| "set REDIS_URL, or run `make demo`")?;
    let redis = Client::connect(url).await?;
    let minute = Duration::from_secs(60);

    // Every key has this run's own prefix. As a hash tag, it also keeps them in one Cluster slot.
    let prefix = format!("{{respire-demo:{}}}", fastrand::u64(..));
    let keys = ["name", "hits", "jobs", "stock"].map(|name| format!("{prefix}:{name}"));
    let [name, hits, jobs, stock] = &keys;

    redis.set(name, "Ada").ttl(minute).await?;
    println!("GET            {:?}", redis.get(name).await?);
    println!("SET NX         applied: {}", redis.set(name, "Grace").nx().await?.applied());

    let (count, who) = redis.pipeline((redis.incr(hits), redis.get(name))).await?;
    println!("pipeline       {count}, {who:?}");
    let (count, _) = redis.multi((redis.incr(hits), redis.expire(hits, minute))).await?;
    println!("transaction    {count}");

    let started = Instant::now();
    try_join_all((0..10_000).map(|_| redis.incr(hits))).await?;
    println!("10,000 calls   at once, on one connection, in {:.1?}", started.elapsed());

    // The blocking pop moves to a connection of its own, so the push is not stuck behind it.
    let (job, _) = tokio::try_join!(redis.blpop([jobs], minute), redis.rpush(jobs, ["resize"]))?;
    println!("BLPOP          {:?}", job.map(|(_list, job)| job));

    redis.set(stock, 3).ttl(minute).await?;
    let buy = || {
        redis.watch([stock], |tx| async move {
            let left: i64 = tx.get(stock).decode().await?;
            if left > 0 {
                tx.multi(tx.decr(stock)).await?;
            }
            Ok::<_, Error>(left > 0)
        })
    };
    let sold = try_join_all((0..10).map(|_| buy())).await?.into_iter().filter(|sold| *sold).count();
    println!("watch          10 buyers, 3 in stock, {sold} sold");

    if let Err(error) = redis.incr(name).await {
        println!("an error       {error}");
    }

    redis.del(&keys).await?;
    Ok(())
}
