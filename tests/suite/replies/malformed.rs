//! Replies that are not RESP, or that pass a limit.

use respire::resp::Limits;
use respire::{ErrorKind, Value};
use respire_tests::Mock;

use crate::failures::{direct, fails, patient};

fn nested(depth: usize) -> String {
    format!("{}:1\r\n", "*1\r\n".repeat(depth))
}

/// Most of these end after their header, so a client that waited for the rest would time out.
#[tokio::test]
async fn a_bad_reply_fails_its_call_once_and_the_link_is_replaced() {
    for (reply, cause) in [
        (nested(100_000), "128 levels (max_depth)"),
        (nested(129), "max_depth"),
        ("|1\r\n".repeat(100_000), "max_depth"),
        ("*2000000000\r\n".into(), "max_elements"),
        ("%2000000000\r\n".into(), "max_elements"),
        ("$9999999999\r\n".into(), "max_bulk"),
        ("$-5\r\n".into(), "bad reply"),
        ("*-2\r\n".into(), "bad reply"),
        ("$99999999999999999999999\r\n".into(), "bad reply"),
        (":99999999999999999999999\r\n".into(), "bad reply"),
        ("$1\r\nabc\r\n".into(), "bad reply"),
        ("HTTP/1.1 400 Bad Request\r\n".into(), "unexpected byte 'H'"),
    ] {
        let mock = Mock::replying(move |command| match &*command.word(1) {
            "bad" => reply.clone(),
            _ => "$2\r\nok\r\n".into(),
        });
        let redis = patient(mock.url()).connect().await.unwrap();
        assert!(fails(redis.get("bad").await, ErrorKind::Protocol, cause).may_have_run());
        assert_eq!(redis.get("good").await.unwrap().unwrap(), "ok");
        assert_eq!((mock.commands().len(), mock.accepted()), (2, 2), "{cause}");
    }
}

#[tokio::test]
async fn the_deepest_reply_that_may_be_allowed_is_safe_to_print_and_drop() {
    let mock = Mock::replying(|_| nested(Limits::DEPTH_CEILING));
    let limits = Limits::default().max_depth(usize::MAX);
    let redis = patient(mock.url()).limits(limits).connect().await.unwrap();
    let value = redis.get("deep").decode::<Value>().await.unwrap();
    assert_eq!(format!("{value:?}").matches("Array").count(), Limits::DEPTH_CEILING);
    let error = fails(redis.get("deep").await, ErrorKind::Decode, "GET");
    assert_eq!(error.reply(), Some(&value));
}

#[tokio::test]
async fn a_script_that_nests_too_deep_fails_alone() {
    let (server, redis) = direct(|b| b).await;
    server.call(["SET", "k", "v"]);
    let script = "local t = 1 for _ = 1, tonumber(ARGV[1]) do t = {t} end return t";
    let nest = |depth: u32| redis.command("EVAL").arg(script).arg(0).arg(depth);
    assert!(matches!(nest(128).await.unwrap(), Value::Array(_)));
    let (deep, read, write) = tokio::join!(biased; nest(1000), redis.get("k"), redis.incr("n"));
    fails(deep, ErrorKind::Protocol, "128 levels (max_depth)");
    assert_eq!(read.unwrap().unwrap(), "v");
    assert!(fails(write, ErrorKind::Connection, "because of another call").may_have_run());
}

#[tokio::test]
async fn a_limit_lets_through_what_is_just_within_it() {
    let (_server, redis) = direct(|b| b.limits(Limits::default().max_bulk(1000))).await;
    redis.set("within", "x".repeat(1000)).await.unwrap();
    redis.set("beyond", "x".repeat(1001)).await.unwrap();
    fails(redis.get("beyond").await, ErrorKind::Protocol, "1000 bytes (max_bulk)");
    assert_eq!(redis.get("within").await.unwrap().unwrap().len(), 1000);
}

#[tokio::test]
async fn a_reply_that_nobody_asked_for_reaches_nobody() {
    let mock = Mock::replying(|command| match &*command.word(1) {
        "twice" => ":1\r\n:2\r\n",
        "farewell" => ":1\r\n-ERR going away\r\n",
        _ => ":3\r\n",
    });
    let redis = patient(mock.url()).connect().await.unwrap();
    for key in ["twice", "farewell"] {
        assert_eq!(redis.incr(key).await.unwrap(), 1);
        assert_eq!(redis.incr("next").await.unwrap(), 3);
    }
    assert_eq!(mock.accepted(), 3);
}

#[tokio::test]
async fn a_transaction_with_too_few_results_is_an_error() {
    let mock = Mock::replying(|command| match &*command.name() {
        "MULTI" => "+OK\r\n",
        "EXEC" => "*1\r\n:1\r\n",
        _ => "+QUEUED\r\n",
    });
    let redis = patient(mock.url()).connect().await.unwrap();
    let result = redis.multi((redis.incr("a"), redis.incr("b"))).await;
    assert!(fails(result, ErrorKind::Protocol, "does not match").may_have_run());
}
