//! Counters that are raised without pause while the servers change.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use respire::{Client, Error, Result};
use tokio::task::JoinHandle;

pub(super) struct Load {
    stop: Arc<AtomicBool>,
    tasks: Vec<JoinHandle<Tally>>,
}

#[derive(Debug)]
pub(super) struct Tally {
    pub(super) key: String,
    pub(super) acknowledged: i64,
    pub(super) errors: Vec<Error>,
}

impl Load {
    /// One task for each key, which takes turns at every way of adding one.
    pub(super) fn start(redis: &Client, keys: impl IntoIterator<Item = String>) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let task = |key: String| {
            let (redis, stop) = (redis.clone(), stop.clone());
            tokio::spawn(async move {
                let mut tally = Tally { key, acknowledged: 0, errors: Vec::new() };
                for turn in (0..).take_while(|_| !stop.load(Relaxed)) {
                    match add_one(&redis, &tally.key, turn).await {
                        Ok(()) => tally.acknowledged += 1,
                        Err(error) => tally.errors.push(error),
                    }
                    tokio::time::sleep(Duration::from_millis(2)).await;
                }
                tally
            })
        };
        Self { tasks: keys.into_iter().map(task).collect(), stop }
    }

    pub(super) async fn stop(self) -> Vec<Tally> {
        self.stop.store(true, Relaxed);
        futures_util::future::try_join_all(self.tasks).await.unwrap()
    }

    /// Stops, and checks that no call failed and that no counter is off.
    pub(super) async fn assert_exact(self, redis: &Client) {
        for Tally { key, acknowledged, errors } in self.stop().await {
            assert!(errors.is_empty(), "{errors:?}");
            assert!(acknowledged > 0);
            assert_eq!(redis.get(&key).decode::<i64>().await.unwrap(), acknowledged, "{key}");
        }
    }
}

async fn add_one(redis: &Client, key: &str, turn: u32) -> Result<()> {
    match turn % 5 {
        0 => redis.incr(key).await.map(drop),
        1 => {
            let (count, read) =
                redis.pipeline((redis.incr(key), redis.get(key).decode::<i64>())).await?;
            assert_eq!(count, read, "a read passed the write before it");
            Ok(())
        }
        2 => redis.multi((redis.incrby(key, 3), redis.decrby(key, 2))).await.map(drop),
        3 => redis
            .command("EVAL")
            .arg("return redis.call('INCR', KEYS[1])")
            .arg(1)
            .arg(key)
            .await
            .map(drop),
        _ => {
            let body = |tx: respire::Tx| async move {
                let count: Option<i64> = tx.get(key).decode().await?;
                tx.multi(tx.set(key, count.unwrap_or(0) + 1)).await
            };
            redis.watch([key], body).await
        }
    }
}
