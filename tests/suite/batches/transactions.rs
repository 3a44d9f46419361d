//! MULTI/EXEC: all of it runs or none, and the error says which.

use respire::{Call, ErrorKind, Value};
use respire_tests::Server;
use tokio::task::JoinSet;

use crate::failures::{LONG, direct, fails, patient};
use crate::runners::on_every_topology;

#[test]
fn a_transaction_gives_typed_results() {
    on_every_topology(|redis| async move {
        assert!(redis.multi(Vec::<Call<'_, i64>>::new()).await.unwrap().is_empty());
        let calls = (
            redis.incr("{t}n"),
            redis.del(Vec::<String>::new()),
            redis.expire("{t}n", LONG),
            redis.blpop(["{t}jobs"], std::time::Duration::MAX),
            redis.mget(["{t}n", "{t}none"]),
        );
        assert_eq!(
            redis.multi(calls).await.unwrap(),
            (1, 0, true, None, vec![Some("1".into()), None])
        );
    });
}

#[test]
fn nothing_comes_between_the_commands_of_a_transaction() {
    on_every_topology(|redis| async move {
        let mut tasks = JoinSet::new();
        for _ in 0..20 {
            let redis = redis.clone();
            tasks.spawn(async move {
                for _ in 0..10 {
                    let (before, after) =
                        redis.multi((redis.incr("n"), redis.incr("n"))).await.unwrap();
                    assert_eq!(before + 1, after);
                    redis.incr("n").await.unwrap();
                }
            });
        }
        tasks.join_all().await;
        assert_eq!(redis.get("n").await.unwrap().unwrap(), "600");
    });
}

#[test]
fn commands_that_fail_as_they_run_leave_the_others_done() {
    on_every_topology(|redis| async move {
        redis.set("{t}text", "abc").await.unwrap();
        let calls = || {
            (
                redis.incr("{t}text"),
                redis.incr("{t}n"),
                redis.rpush("{t}text", ["x"]),
                redis.incr("{t}n"),
            )
        };
        let (a, b, c, d) = redis.multi(calls()).each().await.unwrap();
        fails(a, ErrorKind::Server, "INCR on");
        fails(c, ErrorKind::Server, "WRONGTYPE");
        assert_eq!((b.unwrap(), d.unwrap()), (1, 2));

        let error = fails(redis.multi(calls()).await, ErrorKind::Server, "command 1 of 4");
        assert!(error.may_have_run());
        assert_eq!(
            error.batch_replies(),
            [None, Some(Value::Integer(3)), None, Some(Value::Integer(4))]
        );
    });
}

#[test]
fn a_command_that_cannot_be_queued_aborts_all() {
    on_every_topology(|redis| async move {
        for (name, cause) in [("NOSUCH", "unknown command"), ("SET", "wrong number of arguments")] {
            let calls = (redis.incr("n"), redis.command(name).arg("n"), redis.incr("n"));
            let error = fails(redis.multi(calls).each().await, ErrorKind::Aborted, cause);
            assert_eq!((error.command(), error.may_have_run()), (Some(name), false));
        }
        assert_eq!(redis.incr("n").await.unwrap(), 1);
    });
}

#[tokio::test]
async fn a_full_server_aborts_a_transaction() {
    let (server, redis) = direct(|b| b).await;
    redis.multi(redis.incr("n")).await.unwrap();
    server.call(["CONFIG", "SET", "maxmemory", "1"]);
    let error = fails(redis.multi(redis.incr("n")).await, ErrorKind::Aborted, "nothing ran");
    assert_eq!((error.code(), error.may_have_run()), (Some("OOM"), false));
}

#[tokio::test]
async fn a_user_who_may_not_run_a_transaction_writes_nothing() {
    for rules in ["~* +@read +@write +watch", "~* +@all -multi", "~* +@all -exec -discard"] {
        let server = Server::builder().user("app", "secret", rules).start();
        let redis = patient(server.url()).username("app").password("secret");
        let redis = redis.connect().await.unwrap();
        let lease = redis.lease().await.unwrap();
        let watch = redis.watch(["n"], |tx| async move { tx.multi(tx.incr("n")).await });
        for result in
            [redis.multi(redis.incr("n")).await, lease.multi(lease.incr("n")).await, watch.await]
        {
            let error = result.unwrap_err();
            assert!(error.to_string().contains("NOPERM") && !error.may_have_run(), "{error:?}");
        }
        assert_eq!((redis.incr("n").await.unwrap(), lease.incr("n").await.unwrap()), (1, 2));
    }
}

#[tokio::test]
async fn losing_the_right_to_multi_never_reads_as_nothing_ran() {
    let server = Server::builder().user("app", "secret", "~* +@all").start();
    let redis = patient(server.url()).username("app").password("secret").connect().await.unwrap();
    redis.multi(redis.incr("n")).await.unwrap();
    server.call(["ACL", "SETUSER", "app", "-multi"]);
    let error = fails(redis.multi(redis.incr("n")).await, ErrorKind::Server, "not run as one");
    assert!(error.may_have_run());
    assert!(!redis.multi(redis.incr("n")).await.unwrap_err().may_have_run());
    assert_eq!(server.call(["GET", "n"]).text(), "2");
}
