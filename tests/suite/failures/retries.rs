//! What is sent again, and what is not.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use respire::{Bytes, ErrorKind};
use respire_tests::{Mock, Release, Reply, Server, supports};

use super::{LONG, SHORT, direct, fails, patient, proxied, until_info};

const LOADING: &str = "-LOADING Redis is loading the dataset in memory\r\n";

#[tokio::test]
async fn a_write_whose_reply_is_lost_runs_once_and_says_so() {
    let (server, proxy, redis) = proxied(|b| b).await;
    proxy.swallow_reply_to("INCR");
    assert!(fails(redis.incr("n").await, ErrorKind::Connection, "it may have run").may_have_run());
    proxy.swallow_reply_to("incr");
    assert!(redis.command("incr").arg("n").await.unwrap_err().may_have_run());
    proxy.swallow_reply_to("INCR");
    assert!(redis.multi((redis.incr("n"), redis.get("n"))).await.unwrap_err().may_have_run());
    proxy.swallow_reply_to("EVAL");
    let script = redis.command("EVAL").arg("return redis.call('INCR', KEYS[1])").arg(1).arg("n");
    assert!(script.await.unwrap_err().may_have_run());
    assert_eq!(server.call(["GET", "n"]).text(), "4");
}

#[tokio::test]
async fn a_pop_whose_reply_is_lost_takes_one_item() {
    let (server, proxy, redis) = proxied(|b| b).await;
    server.call(["RPUSH", "jobs", "a", "b"]);
    proxy.swallow_reply_to("BLPOP");
    assert!(redis.blpop(["jobs"], LONG).await.unwrap_err().may_have_run());
    assert_eq!(redis.lrange("jobs", 0, -1).await.unwrap(), ["b"]);
}

#[tokio::test]
async fn a_read_or_an_idempotent_write_whose_reply_is_lost_is_sent_again() {
    let (server, proxy, redis) = proxied(|b| b).await;
    proxy.swallow_reply_to("SET\r");
    redis.set("k", "v").idempotent().await.unwrap();
    assert_eq!(server.calls("set"), 2);
    proxy.swallow_reply_to("GET");
    assert_eq!(redis.get("k").await.unwrap().unwrap(), "v");
    proxy.swallow_reply_to("get");
    assert_eq!(redis.command("get").arg("k").decode::<String>().await.unwrap(), "v");
    proxy.swallow_reply_to("GET");
    assert_eq!(redis.multi([redis.get("k")]).await.unwrap(), [Some("v".into())]);
    assert_eq!(server.calls("get"), 6);
}

#[tokio::test]
async fn a_read_is_not_repeated_behind_a_later_write_to_its_key() {
    let (server, proxy, redis) = proxied(|b| b).await;
    server.call(["MSET", "k", "v", "other", "w"]);
    proxy.swallow_reply_to("DEL");
    let calls = (redis.get("k"), redis.get("other"), redis.del(["k"]));
    let (k, other, deleted) = redis.pipeline(calls).each().await.unwrap();
    fails(k, ErrorKind::Connection, "GET on");
    assert_eq!(other.unwrap().unwrap(), "w");
    assert!(deleted.unwrap_err().may_have_run());

    server.call(["SET", "k", "v"]);
    proxy.swallow_reply_to("DEL");
    let taken = redis.pipeline((redis.get("k"), redis.del(["k"]))).idempotent().await;
    assert!(taken.unwrap_err().may_have_run());
}

#[tokio::test]
async fn an_idempotent_pipeline_is_sent_again_whole() {
    let (server, proxy, redis) = proxied(|b| b).await;
    proxy.swallow_reply_to("PEXPIRE");
    let calls = (redis.set("k", "v"), redis.expire("k", LONG));
    assert_eq!(redis.pipeline(calls).idempotent().await.unwrap(), ((), true));
    assert!(server.call(["PTTL", "k"]).integer() > 0);
}

#[tokio::test]
async fn replies_that_came_before_a_cut_are_kept() {
    let mock = Mock::start(|mut connection| async move {
        for _ in 0..3 {
            connection.read().await;
        }
        connection.write(":1\r\n:2").await;
    });
    let redis = patient(mock.url()).connect().await.unwrap();
    let calls = ["a", "b", "c"].map(|key| redis.incr(key));
    let [a, b, c] = redis.pipeline(calls).each().await.unwrap();
    assert_eq!(a.unwrap(), 1);
    assert!(b.unwrap_err().may_have_run() && c.unwrap_err().may_have_run());
    assert_eq!(mock.commands(), ["INCR a", "INCR b", "INCR c"]);
}

#[tokio::test]
async fn a_passing_refusal_is_waited_out() {
    for refusal in [
        LOADING,
        "-BUSY Redis is busy running a script.\r\n",
        "-MASTERDOWN Link with MASTER is down\r\n",
        "-TRYAGAIN Multiple keys request during rehashing of slot\r\n",
        "-CLUSTERDOWN The cluster is down\r\n",
    ] {
        let seen = AtomicUsize::new(0);
        let mock = Mock::replying(
            move |_| if seen.fetch_add(1, Relaxed) < 2 { refusal } else { ":1\r\n" },
        );
        let redis = patient(mock.url()).connect().await.unwrap();
        assert_eq!(redis.incr("n").await.unwrap(), 1, "{refusal}");
        assert_eq!(mock.commands().len(), 3);
    }
}

#[tokio::test]
async fn retries_end_with_the_attempts_and_give_the_servers_reason() {
    let mock = Mock::replying(|_| LOADING);
    let redis = patient(mock.url()).attempts(3).connect().await.unwrap();
    let error = fails(redis.incr("n").await, ErrorKind::Server, "loading the dataset");
    assert_eq!((error.code(), error.may_have_run()), (Some("LOADING"), false));
    assert_eq!(mock.commands().len(), 3);
}

#[tokio::test]
async fn a_refused_write_does_not_pass_a_later_one() {
    let mock = Mock::replying(|command| if command.word(2) == "1" { LOADING } else { "+OK\r\n" });
    let redis = patient(mock.url()).connect().await.unwrap();
    let error = redis.pipeline((redis.set("k", 1), redis.set("k", 2))).await.unwrap_err();
    assert_eq!((error.code(), error.may_have_run()), (Some("LOADING"), true));
    assert_eq!(mock.commands(), ["SET k 1", "SET k 2"]);
}

#[tokio::test]
async fn calls_wait_for_a_server_that_is_loading() {
    let server =
        Server::builder().config("key-load-delay", 10_000).config("rdbcompression", "no").start();
    let redis = patient(server.url()).attempts(1000).connect().await.unwrap();
    // While it loads, a server answers once in every 2 MiB.
    let value = Bytes::from(vec![b'x'; 256 * 1024]);
    let fill = (0..100).map(|n| redis.set(n, value.clone()));
    redis.pipeline(fill.collect::<Vec<_>>()).await.unwrap();
    server.call(["SAVE"]);
    server.restart();
    let (n, (m,), last) = tokio::join!(
        async { redis.incr("n").await.unwrap() },
        async { redis.multi((redis.incr("m"),)).await.unwrap() },
        async { redis.get(99).await.unwrap() },
    );
    assert_eq!((n, m, last.is_some()), (1, 1, true));
    assert!(server.info("errorstat_LOADING").is_some());
}

#[tokio::test]
async fn calls_wait_for_a_server_that_is_busy_with_a_script() {
    let server = Server::builder().config("lua-time-limit", 10).start();
    let redis = patient(server.url()).attempts(1000).connect().await.unwrap();
    let (mut runner, mut killer) = (server.admin(), server.admin());
    let script = std::thread::spawn(move || runner.try_call(["EVAL", "while true do end", "0"]));
    respire_tests::wait_until("the server is busy", || {
        matches!(killer.try_call(["PING"]), Ok(Reply::Error(_)))
    });
    let watch = redis.watch(["w"], |tx| async move { tx.multi(tx.incr("w")).await });
    let (n, m, w, _) = tokio::join!(redis.incr("n"), redis.multi(redis.incr("m")), watch, async {
        tokio::time::sleep(SHORT).await;
        killer.call(["SCRIPT", "KILL"]);
    });
    assert_eq!((n.unwrap(), m.unwrap(), w.unwrap()), (1, 1, 1));
    script.join().unwrap().unwrap();
}

#[tokio::test]
async fn a_script_that_wrote_is_not_repeated_for_the_code_of_its_error() {
    let (server, redis) = direct(|b| b).await;
    let errors = ["TRYAGAIN later", "LOADING soon", "READONLY no", "NOSCRIPT mine"];
    for error in errors {
        let script = "redis.call('INCR', KEYS[1]) return redis.error_reply(ARGV[1])";
        let result = redis.command("EVAL").arg(script).arg(1).arg("n").arg(error).await;
        assert!(fails(result, ErrorKind::Server, error).may_have_run());
    }
    assert_eq!(server.call(["GET", "n"]).text(), errors.len().to_string());
}

#[tokio::test]
async fn writes_that_a_demoted_server_refuses_land_where_its_name_now_leads() {
    let (mut old, proxy, redis) = proxied(|b| b).await;
    let mut demoted = Vec::new();
    for way in 0..4 {
        // Leaves a link to the old server in the pool too.
        redis.watch(["n"], |tx| async move { tx.multi(tx.incr("n")).await }).await.unwrap();
        let new = Server::start();
        old.call(["REPLICAOF", "127.0.0.1", &new.port().to_string()]);
        proxy.retarget(new.address());
        let count = match way {
            0 => redis.incr("n").await,
            1 => redis.pipeline([redis.incr("n")]).await.map(|[n]| n),
            2 => redis.multi(redis.incr("n")).await,
            _ => redis.watch(["n"], |tx| async move { tx.multi(tx.incr("n")).await }).await,
        };
        assert_eq!(count.unwrap(), 1);
        assert_eq!(new.call(["GET", "n"]).text(), "1");
        demoted.push(std::mem::replace(&mut old, new));
    }
}

#[tokio::test]
async fn a_blocked_pop_follows_a_demotion() {
    let (old, proxy, redis) = proxied(|b| b).await;
    let new = Server::start();
    new.call(["RPUSH", "jobs", "a"]);
    let (job, ()) = tokio::join!(redis.blpop(["jobs"], LONG), async {
        until_info(&old, "blocked_clients", "1").await;
        proxy.retarget(new.address());
        old.call(["REPLICAOF", "127.0.0.1", &new.port().to_string()]);
    });
    assert_eq!(job.unwrap().unwrap().1, "a");
}

#[tokio::test]
async fn a_write_to_a_chosen_replica_is_redirected_or_refused_at_once() {
    let primary = Server::start();
    let replica = Server::builder().replica_of(&primary).start();
    let redis = patient(replica.url()).connect().await.unwrap();
    let result = redis.incr("n").await;
    if supports(&[Release::valkey(8, 0)]) {
        assert_eq!((result.unwrap(), primary.calls("incr")), (1, 1));
    } else {
        assert!(!fails(result, ErrorKind::Server, "READONLY").may_have_run());
        assert_eq!(replica.info("errorstat_READONLY").unwrap(), "count=1");
    }
}
