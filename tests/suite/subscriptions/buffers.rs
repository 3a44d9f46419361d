//! Bursts, and readers that fall behind.

use respire::GapCause;

use super::*;

#[tokio::test]
async fn a_burst_arrives_whole_and_in_order() {
    on_both_protocols(async |protocol| {
        let server = Server::start();
        let redis = connect(&server.url(), protocol).await;
        // The second is larger than the buffer, so the link must let the reader have its turn.
        for (width, buffer) in [(64, None), (1024, Some(256 << 10))] {
            let mut news = redis.subscribe(["news"]).await.unwrap();
            buffer.into_iter().for_each(|bytes| news.set_buffer(bytes));
            flood(&server, "news", 10_000, width);
            let reader = tokio::spawn(async move {
                for n in 0..10_000 {
                    assert_eq!(number(&message(&mut news).await), n);
                }
            });
            reader.await.unwrap();
        }
    })
    .await;
}

#[tokio::test]
async fn of_one_burst_each_reader_gets_its_own_channels_in_order() {
    let server = Server::start();
    let redis = connect(&server.url(), "").await;
    let mut readers = Vec::new();
    for own in [&[0][..], &[0], &[0, 1], &[0, 1], &[1], &[0, 2], &[0, 1, 2], &[0, 1, 2], &[0]] {
        readers.push((own, redis.subscribe(own).await.unwrap()));
    }
    server.call(["EVAL", "for n = 0, 2999 do redis.call('PUBLISH', n % 3, n) end", "0"]);
    for (own, reader) in &mut readers {
        for n in (0..3000).filter(|n| own.contains(&(n % 3))) {
            assert_eq!(number(&message(reader).await), n);
        }
    }
}

#[tokio::test]
async fn a_paused_reader_loses_a_counted_tail_and_holds_up_nobody() {
    const SENT: usize = 200_000;
    const BUFFER: usize = 1 << 20;
    on_both_protocols(async |protocol| {
        let server = Server::builder().config("client-output-buffer-limit", "pubsub 0 0 0").start();
        let redis =
            connect(&server.url(), &format!("{protocol}&timeout=30s&subscription_buffer={BUFFER}"))
                .await;
        let mut paused = redis.subscribe(["news"]).await.unwrap();
        let mut eager = redis.subscribe(["news"]).await.unwrap();
        flood(&server, "news", SENT, 8);
        let eager = tokio::spawn(async move {
            for n in 0..SENT {
                assert_eq!(number(&message(&mut eager).await), n);
            }
        });
        eager.await.unwrap();

        let held = BUFFER / size_of::<Event>();
        for n in 0..held {
            assert_eq!(number(&message(&mut paused).await), n);
        }
        let gap = gap(&mut paused).await;
        assert_eq!((gap.cause(), gap.lost()), (GapCause::Overflow, Some((SENT - held) as u64)));
        assert_live(&server, &mut paused, "news").await;
    })
    .await;
}
