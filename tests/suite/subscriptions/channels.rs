//! Joining, leaving and reading, while nothing fails.

use futures_util::FutureExt;
use respire::ErrorKind;
use respire_tests::{Release, supports};

use super::*;

#[tokio::test]
async fn payloads_are_binary_safe_and_decode_like_replies() {
    on_both_protocols(async |protocol| {
        let server = Server::start();
        let redis = connect(&server.url(), protocol).await;
        let channel = b"\xff\r\n *";
        let mut news = redis.subscribe([channel, channel]).await.unwrap();
        let large = vec![b'\n'; 3 << 20];
        for payload in [&b""[..], b"\0\xff\r\n", &large] {
            server.call([b"PUBLISH", &channel[..], payload]);
            let got = message(&mut news).await;
            assert!((got.channel(), got.payload(), got.pattern()) == (channel, payload, None));
        }

        server.call([b"PUBLISH", &channel[..], b"300"]);
        let got = message(&mut news).await;
        assert_eq!((got.decode::<u16>().unwrap(), got.json::<f64>().unwrap()), (300, 300.0));
        let small = || -> respire::Result<u8> { Ok(got.decode()?) };
        let text = || -> respire::Result<String> { Ok(got.json()?) };
        assert_eq!(small().unwrap_err().kind(), ErrorKind::Decode);
        assert_eq!(text().unwrap_err().kind(), ErrorKind::Decode);
    })
    .await;
}

#[tokio::test]
async fn channels_patterns_and_shard_channels_of_one_name_are_apart() {
    on_both_protocols(async |protocol| {
        let server = Server::start();
        let redis = connect(&server.url(), protocol).await;
        let mut channel = redis.subscribe(["n*"]).await.unwrap();
        let mut pattern = redis.psubscribe(["n*"]).await.unwrap();
        match redis.ssubscribe(["n*", "other"]).await {
            Ok(mut shard) => {
                server.call(["SPUBLISH", "n*", "sharded"]);
                assert_eq!(message(&mut shard).await.payload(), b"sharded");
                shard.sunsubscribe(["n*"]);
                eventually("the shard channel to be left", || async {
                    server.call(["PUBSUB", "SHARDCHANNELS"]).list().len() == 1
                })
                .await;
            }
            Err(error) => {
                assert!(!supports(&[Release::redis(7, 0), Release::valkey(7, 2)]), "{error}");
                assert_eq!(error.kind(), ErrorKind::Unsupported);
            }
        }
        server.call(["PUBLISH", "news", "matched"]);
        let got = message(&mut pattern).await;
        assert_eq!((got.pattern(), got.channel()), (Some(&b"n*"[..]), &b"news"[..]));

        pattern.punsubscribe(["n*"]);
        eventually("the pattern to be left", || async {
            server.call(["PUBSUB", "NUMPAT"]).integer() == 0
        })
        .await;
        assert_live(&server, &mut channel, "n*").await;
    })
    .await;
}

#[tokio::test]
async fn each_live_handle_on_a_channel_gets_every_message() {
    on_both_protocols(async |protocol| {
        let server = Server::start();
        let redis = connect(&server.url(), protocol).await;
        let mut first = redis.subscribe(["a"]).await.unwrap();
        let mut second = redis.subscribe(["a"]).await.unwrap();
        assert_live(&server, &mut first, "a").await;
        message(&mut second).await;
        assert_eq!(server.calls("subscribe"), 1);

        drop(first);
        assert_live(&server, &mut second, "a").await;
        for pause in 0..20 {
            drop(second);
            for _ in 0..pause {
                tokio::task::yield_now().await;
            }
            second = redis.subscribe(["a"]).await.unwrap();
            assert_live(&server, &mut second, "a").await;
        }
        drop(second);
        wait_for_channels(&server, 0).await;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn joining_and_leaving_from_another_task_loses_nothing_on_a_busy_channel() {
    on_both_protocols(async |protocol| {
        let server = Server::start();
        let redis = connect(&server.url(), protocol).await;
        let mut busy = redis.subscribe(["a"]).await.unwrap();
        let handle = busy.handle();
        let reader = tokio::spawn(async move {
            for n in 0..50 * 200 {
                assert_eq!(number(&message(&mut busy).await), n % 200);
            }
            assert_eq!(message(&mut busy).await.channel(), b"b");
        });
        for _ in 0..50 {
            flood(&server, "a", 200, 8);
            handle.subscribe(["b"]).await.unwrap();
            handle.unsubscribe(["b", "never joined"]);
            drop(redis.subscribe(["a", "c"]).await.unwrap());
        }
        handle.subscribe(["b"]).await.unwrap();
        server.call(["PUBLISH", "b", "last"]);
        reader.await.unwrap();
        assert_eq!(handle.subscribe(["d"]).await.unwrap_err().kind(), ErrorKind::Closed);
    })
    .await;
}

#[tokio::test]
async fn a_cancelled_call_leaves_things_as_they_were() {
    on_both_protocols(async |protocol| {
        let server = Server::start();
        let redis = connect(&server.url(), protocol).await;
        let mut kept = redis.subscription();
        kept.subscribe(["a"]).await.unwrap();
        server.freeze();
        for pause in 0..10 {
            let mut call = Box::pin(kept.subscribe(["a", "b"]));
            assert!((&mut call).now_or_never().is_none());
            assert!(redis.subscribe([pause]).now_or_never().is_none());
            for _ in 0..pause {
                tokio::task::yield_now().await;
            }
        }
        server.thaw();
        kept.subscribe(["c"]).await.unwrap();
        assert_eq!(kept.topics().len(), 2);
        wait_for_channels(&server, 2).await;
        assert_live(&server, &mut kept, "a").await;
    })
    .await;
}
