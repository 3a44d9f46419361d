//! Replies that are rare, large or cut into pieces, and valid all the same.

use respire::{Bytes, ErrorKind};
use respire_tests::{Chaos, Mock, Proxy, Server};

use crate::failures::{fails, patient, proxied};

#[tokio::test]
async fn rare_frames_are_read_and_the_link_stays() {
    let mock = Mock::replying(|command| -> &'static [u8] {
        match &*command.word(1) {
            "binary error" => b"-ERR caf\xe9\r\n",
            "blob error" => b"!12\r\nSYNTAX a\r\nbc\r\n",
            "error with attribute" => b"|1\r\n+a\r\n:1\r\n-ERR no\r\n",
            "attribute" => b"|1\r\n+ttl\r\n:3\r\n$2\r\nok\r\n",
            "streamed" => b"$?\r\n;1\r\no\r\n;1\r\nk\r\n;0\r\n",
            "verbatim" => b"=6\r\ntxt:ok\r\n",
            "pushes" => b">1\r\n+before\r\n$2\r\nok\r\n>1\r\n+after\r\n",
            "push with attribute" => b"|1\r\n+a\r\n:1\r\n>1\r\n+news\r\n$2\r\nok\r\n",
            "push inside" => b"*2\r\n$1\r\na\r\n>2\r\n+invalidate\r\n*1\r\n+k\r\n$1\r\nb\r\n",
            _ => b"*?\r\n$1\r\na\r\n$1\r\nb\r\n.\r\n",
        }
    });
    let redis = patient(mock.url()).connect().await.unwrap();
    fails(redis.get("binary error").await, ErrorKind::Server, "ERR caf\u{fffd}");
    assert_eq!(redis.get("blob error").await.unwrap_err().code(), Some("SYNTAX"));
    fails(redis.get("error with attribute").await, ErrorKind::Server, "ERR no");
    for key in ["attribute", "streamed", "verbatim", "pushes", "push with attribute"] {
        assert_eq!(redis.get(key).await.unwrap().unwrap(), "ok", "{key}");
    }
    for key in ["push inside", "streamed list"] {
        assert_eq!(redis.lrange(key, 0, -1).await.unwrap(), ["a", "b"], "{key}");
    }
    assert_eq!(mock.accepted(), 1);
}

#[tokio::test]
async fn a_long_array_arrives_whole_in_any_pieces() {
    let (_server, proxy, redis) = proxied(|b| b).await;
    let items: Vec<_> = (0..100_000).map(|n| format!("item {n}")).collect();
    proxy.chaos(Chaos { split: 1.0, ..Chaos::default() });
    redis.rpush("list", &items).await.unwrap();
    assert!(redis.lrange("list", 0, -1).await.unwrap() == items);
}

#[tokio::test]
async fn values_around_each_buffer_size_come_back_unchanged() {
    let (_server, _proxy, redis) = proxied(|b| b).await;
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = vec![0; 1 << 18];
    random.fill(&mut noise);
    let noise = Bytes::from(noise);
    let sizes = (10..18).flat_map(|power| (0..16).map(move |less| (1 << power) + 2 - less));
    let values: Vec<_> = sizes.map(|size| noise.slice(size % 100..).slice(..size)).collect();
    let calls = values
        .iter()
        .map(|value| (redis.set("k", value.clone()), redis.get("k").decode::<Bytes>()));
    let echoed = redis.pipeline(calls.collect::<Vec<_>>()).await.unwrap();
    assert!(echoed.iter().map(|(_, value)| value).eq(&values));
}

#[tokio::test]
async fn a_reply_is_read_while_a_write_is_stuck() {
    const SIZE: usize = 10 << 20;
    let mock = Mock::start(|mut connection| async move {
        connection.read().await;
        connection.write(format!("${SIZE}\r\n{}\r\n", "x".repeat(SIZE))).await;
        assert_eq!(connection.read().await.unwrap().words[2].len(), SIZE);
        connection.write("+OK\r\n").await;
    });
    let redis = patient(mock.url()).connect().await.unwrap();
    let (read, written) = tokio::join!(biased; redis.get("a"), redis.set("b", "y".repeat(SIZE)));
    assert_eq!(read.unwrap().unwrap().len(), SIZE);
    written.unwrap();
}

#[tokio::test]
async fn a_value_that_the_server_hangs_up_on_is_sent_once() {
    let server = Server::builder().config("proto-max-bulk-len", "1mb").start();
    let proxy = Proxy::start(server.address());
    let redis = patient(proxy.url()).connect().await.unwrap();
    fails(redis.set("k", vec![0_u8; 8 << 20]).await, ErrorKind::Connection, "SET on");
    assert_eq!(redis.get("k").await.unwrap(), None);
    assert_eq!(proxy.accepted(), 2);
}
