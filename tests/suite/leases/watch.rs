//! `watch` commits only what it guarded, and once.

use std::future::ready;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use respire::{Error, ErrorKind, Tx};
use respire_tests::eventually;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::failures::{direct, fails, proxied};
use crate::runners::on_every_topology;

/// An increment that loses updates unless the key is watched.
pub(super) async fn add_one(tx: &Tx) -> respire::Result<i64> {
    let count = tx.get("n").decode::<Option<i64>>().await?.unwrap_or(0) + 1;
    tx.multi(tx.set("n", count)).await.map(|()| count)
}

#[test]
fn fifty_tasks_on_one_key_all_commit() {
    on_every_topology(|redis| async move {
        let mut tasks = JoinSet::new();
        for _ in 0..50 {
            let redis = redis.clone();
            tasks.spawn(
                async move { redis.watch(["n"], |tx| async move { add_one(&tx).await }).await },
            );
        }
        let mut counts: Vec<_> = tasks.join_all().await.into_iter().map(Result::unwrap).collect();
        counts.sort_unstable();
        assert!(counts.into_iter().eq(1..=50));
    });
}

#[derive(Debug)]
enum Withdrawal {
    Overdrawn(i64),
    Redis(Error),
}

impl From<Error> for Withdrawal {
    fn from(error: Error) -> Self {
        Self::Redis(error)
    }
}

#[test]
fn a_closure_may_borrow_locals_and_fail_in_its_own_way() {
    on_every_topology(|redis| async move {
        redis.set("balance", 15).await.unwrap();
        let task = tokio::spawn(async move {
            let account = String::from("balance");
            let withdraw = |key| {
                redis.watch([key], move |tx| async move {
                    match tx.get(key).decode().await? {
                        balance @ ..10 => Err(Withdrawal::Overdrawn(balance)),
                        _ => Ok(tx.multi(tx.decrby(key, 10)).await?),
                    }
                })
            };
            assert_eq!(withdraw(account.as_str()).await.unwrap(), 5);
            assert!(matches!(withdraw(&account).await, Err(Withdrawal::Overdrawn(5))));
            let Err(Withdrawal::Redis(error)) = withdraw("missing").await else { panic!() };
            assert_eq!(error.kind(), ErrorKind::Decode);
        });
        task.await.unwrap();
    });
}

#[test]
fn a_conflict_that_the_closure_ignores_is_no_success() {
    on_every_topology(|redis| async move {
        let (redis, runs) = (&redis, &AtomicU32::new(0));
        let ignoring = redis.watch(["n"], |tx| async move {
            if runs.fetch_add(1, Relaxed) == 0 {
                redis.set("n", 10).await?;
            }
            Ok::<_, Error>(tx.multi(tx.incr("n")).await.ok())
        });
        assert_eq!((ignoring.await.unwrap(), runs.load(Relaxed)), (Some(11), 2));
    });
}

#[test]
fn a_second_transaction_is_refused_and_the_first_is_not_repeated() {
    on_every_topology(|redis| async move {
        let twice = redis.watch(["n"], |tx| async move {
            tx.multi(tx.incr("n")).await?;
            tx.multi(tx.incr("n")).await
        });
        fails(twice.await, ErrorKind::Usage, "one transaction");
        assert_eq!(redis.get("n").await.unwrap().unwrap(), "1");
    });
}

#[test]
fn what_would_lift_the_watch_is_refused() {
    on_every_topology(|redis| async move {
        let kept = redis.watch(["n"], |tx| async move {
            for name in ["UNWATCH", "MULTI", "EXEC", "RESET"] {
                fails(tx.command(name).await, ErrorKind::Usage, name);
            }
            let nested = tx.watch(["n"], |tx| async move { add_one(&tx).await });
            fails(nested.await, ErrorKind::Usage, "call it on the client");
            Ok::<_, Error>(tx)
        });
        let kept = kept.await.unwrap();
        fails(kept.multi(kept.incr("n")).await, ErrorKind::Usage, "has ended");
        let nothing = redis.watch(Vec::<String>::new(), |tx| async move { add_one(&tx).await });
        fails(nothing.await, ErrorKind::Usage, "no key");
        assert_eq!(redis.get("n").await.unwrap(), None);
    });
}

#[tokio::test]
async fn endless_conflict_ends_in_an_error_that_names_the_setting() {
    let (_server, redis) = direct(|b| b.watch_attempts(3)).await;
    let redis = &redis;
    let result = redis.watch(["n"], |tx| async move {
        redis.incr("n").await?;
        tx.multi(tx.incr("never")).await
    });
    assert!(!fails(result.await, ErrorKind::Conflict, "`watch_attempts`").may_have_run());
    assert_eq!(redis.mget(["n", "never"]).await.unwrap(), [Some("3".into()), None]);
}

#[tokio::test]
async fn no_watch_is_inherited() {
    let (_server, redis) = direct(|b| b.pool_max_open(1).watch_attempts(1)).await;
    for ending in ["cancelled", "without a transaction", "aborted", "watching more"] {
        let (arrived, arrival) = tokio::sync::oneshot::channel();
        let mut arrived = Some(arrived);
        let watch = redis.watch(["k"], |tx| {
            let arrived = arrived.take().unwrap();
            async move {
                match ending {
                    "cancelled" => {
                        arrived.send(()).unwrap();
                        std::future::pending().await
                    }
                    "aborted" => drop(tx.multi(tx.command("GET")).await.unwrap_err()),
                    "watching more" => {
                        tx.multi(tx.ping()).await?;
                        tx.command("WATCH").arg("k").await?;
                    }
                    _ => {}
                }
                Ok::<_, Error>(())
            }
        });
        tokio::select! { result = watch => result.unwrap(), Ok(()) = arrival => {} }
        redis.incr("k").await.unwrap();
        redis.watch(["n"], |tx| async move { add_one(&tx).await }).await.expect(ending);
    }
}

#[tokio::test]
async fn a_link_that_dies_after_watch_never_commits_unwatched() {
    let (server, proxy, redis) = proxied(|b| b).await;
    let (server, proxy, runs) = (&server, &proxy, &AtomicU32::new(0));
    let result = redis.watch(["n"], |tx| async move {
        let count = tx.get("n").decode::<Option<i64>>().await?.unwrap_or(0) + 1;
        if runs.fetch_add(1, Relaxed) == 0 {
            proxy.cut_all();
            server.call(["SET", "n", "10"]);
            sleep(Duration::from_millis(50)).await;
        }
        tx.multi(tx.set("n", count)).await
    });
    result.await.unwrap();
    assert_eq!((server.call(["GET", "n"]).text(), runs.load(Relaxed)), ("11", 2));
}

#[tokio::test]
async fn only_a_loss_before_the_commit_runs_the_closure_again() {
    let (server, proxy, redis) = proxied(|b| b).await;
    let watch = || redis.watch(["n"], |tx| async move { add_one(&tx).await });
    for (lost, count) in [("WATCH", 1), ("GET", 2)] {
        proxy.swallow_reply_to(lost);
        assert_eq!(watch().await.unwrap(), count);
    }
    proxy.swallow_reply_to("SET\r");
    assert!(fails(watch().await, ErrorKind::Connection, "MULTI on").may_have_run());
    assert_eq!(server.call(["GET", "n"]).text(), "3");

    proxy.swallow_reply_to("GET");
    let reading_on = redis.watch(["n"], |tx| async move {
        tx.multi(tx.incr("n")).await?;
        tx.get("n").await
    });
    fails(reading_on.await, ErrorKind::Connection, "GET on");
    assert_eq!(server.call(["GET", "n"]).text(), "4");
}

#[tokio::test]
async fn a_transaction_that_the_closure_stopped_waiting_for_is_not_repeated() {
    let (server, proxy, redis) = proxied(|b| b).await;
    let (server, proxy, runs) = (&server, &proxy, &AtomicU32::new(0));
    let result = redis.watch(["n"], |tx| async move {
        assert_eq!(runs.fetch_add(1, Relaxed), 0);
        proxy.delay(Duration::from_secs(60));
        tokio::select! {
            result = tx.multi(tx.incr("n")) => panic!("{result:?}"),
            () = eventually("it has run", || ready(server.calls("incr") == 1)) => {}
        }
        proxy.delay(Duration::ZERO);
        proxy.cut_all();
        tx.get("n").await
    });
    fails(result.await, ErrorKind::Connection, "GET on");
}
