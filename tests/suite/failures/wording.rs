//! An error names the command, the address and the cause.

use respire::{ErrorKind, Value};

use super::{SHORT, direct, fails, proxied};

#[tokio::test]
async fn messages_read_as_documented() {
    let (server, proxy, redis) = proxied(|b| b).await;
    let at = proxy.address();
    server.call(["RPUSH", "list", "a"]);
    let wrong_type = "WRONGTYPE Operation against a key holding the wrong kind of value";

    let error = redis.get("list").await.unwrap_err();
    assert_eq!(error.to_string(), format!("GET on {at}: {wrong_type}"));
    assert_eq!(
        (error.kind(), error.command(), error.code(), error.message(), error.may_have_run()),
        (ErrorKind::Server, Some("GET"), Some("WRONGTYPE"), wrong_type, false)
    );
    assert_eq!(
        redis.pipeline((redis.incr("n"), redis.get("list"))).await.unwrap_err().to_string(),
        format!(
            "GET on {at}: command 2 of 2: {wrong_type}; other commands of its batch may have run"
        )
    );
    proxy.swallow_reply_to("INCR");
    assert_eq!(
        redis.incr("n").await.unwrap_err().to_string(),
        format!("INCR on {at}: the server closed the connection; it may have run")
    );
    redis.ping().await.unwrap();
    proxy.pause();
    assert_eq!(
        redis.incr("n").timeout(SHORT).await.unwrap_err().to_string(),
        format!("INCR on {at}: no reply within 500ms; it may have run")
    );
}

#[tokio::test]
async fn an_item_that_does_not_decode_is_in_the_error() {
    let (server, redis) = direct(|b| b).await;
    server.call([&b"RPUSH"[..], b"jobs", b"\xff"]);
    let error = fails(redis.blpop(["jobs"], SHORT).await, ErrorKind::Decode, "BLPOP on");
    let popped = Value::Array(vec![Value::Bulk("jobs".into()), Value::Bulk(b"\xff"[..].into())]);
    assert_eq!((error.reply(), error.may_have_run()), (Some(&popped), true));
}

#[tokio::test]
async fn an_unknown_command_is_named_without_its_arguments() {
    let (_server, redis) = direct(|b| b).await;
    let error = fails(redis.command("nosuch").arg("hunter2").await, ErrorKind::Server, "NOSUCH on");
    assert!(!format!("{error:?}").contains("hunter2"));
    fails(redis.command(" ").await, ErrorKind::Usage, "needs a name");
    let error = fails(redis.command("SET k hunter2").await, ErrorKind::Usage, "`arg`");
    assert!(!format!("{error:?}").contains("hunter2"));
}
