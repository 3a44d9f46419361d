//! Pub/sub frames, read by a real hub from a connection that exists only in memory.

use std::io;
use std::sync::Mutex;

use futures_util::{FutureExt, Stream, stream};
use respire::Protocol;
use respire::pubsub::{Connection, Connector, Event, Hub, Kind, Options, Placement, Topic};
use tokio::io::{AsyncWriteExt, DuplexStream, duplex};
use tokio::task::yield_now;

use crate::frames;

const PIECE: usize = 61;

/// Has one connection to give.
struct Once(Mutex<Option<DuplexStream>>);

impl Connector for Once {
    type Node = u8;
    type Layout = u8;
    type Io = DuplexStream;
    type Error = io::Error;

    fn layouts(&self) -> impl Stream<Item = io::Result<u8>> + Send {
        stream::iter([Ok(0)])
    }

    fn place<'a>(&self, node: &'a u8, _: &Topic) -> Placement<'a, u8> {
        Placement::Any(std::slice::from_ref(node))
    }

    async fn connect(&self, _: &u8) -> io::Result<Connection<DuplexStream>> {
        let stream = self.0.lock().unwrap().take().ok_or(io::ErrorKind::ConnectionRefused)?;
        Ok(Connection::new(stream, Protocol::Resp3))
    }
}

pub(super) fn sample() -> Vec<u8> {
    let sample = r#"["subscribe", "a", 1] ["message", "a", "hi"] ["pmessage", "*", "a", "hi"]
        ["smessage", "a", "hi"] ["psubscribe", "*", 2] ["sunsubscribe", "a", 0] ["pong", ""]
        "!MOVED 1 a:1" "+PONG" ["unsubscribe", "a", 0]"#;
    let sample = frames::from_json(sample, Protocol::Resp2);
    assert_eq!(listen(&sample), 1, "the sample's message did not arrive");
    sample
}

/// Subscribes to one channel, answers with `input`, and counts the messages that come out.
pub(super) fn listen(input: &[u8]) -> usize {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(async {
        let (ours, mut server) = duplex(input.len() + 1024);
        let hub = Hub::new(Once(Mutex::new(Some(ours))), Options::default());
        let mut subscription = hub.subscription();
        let handle = subscription.handle();
        tokio::spawn(async move { handle.subscribe(Kind::Channel, ["a"]).await });
        settle().await;
        for piece in input.chunks(PIECE) {
            _ = server.write_all(piece).await;
            yield_now().await;
        }
        settle().await;
        let mut messages = 0;
        while let Some(Some(event)) = subscription.next().now_or_never() {
            if let Event::Message(message) = event {
                assert_eq!((message.kind(), message.channel()), (Kind::Channel, &b"a"[..]));
                messages += 1;
            }
        }
        messages
    })
}

async fn settle() {
    for _ in 0..8 {
        yield_now().await;
    }
}
