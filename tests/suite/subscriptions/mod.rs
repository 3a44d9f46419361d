//! Pub/sub against real servers, over both protocols.

mod buffers;
mod channels;
mod keyspace;
mod lifetime;
mod outages;
mod permissions;
mod topologies;

use std::time::Duration;

use respire::{Client, Event, Gap, Message, Subscription};
use respire_tests::{Server, eventually};

/// Far longer than anything should take, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(30);

/// Runs `test` for each protocol at once. It gets the URL query that selects the protocol.
async fn on_both_protocols(test: impl AsyncFn(&'static str)) {
    tokio::join!(test("protocol=2"), test("protocol=3"));
}

async fn connect(url: &str, query: &str) -> Client {
    Client::connect(format!("{url}?{query}")).await.unwrap()
}

async fn event(subscription: &mut Subscription) -> Event {
    tokio::time::timeout(PATIENCE, subscription.next()).await.expect("no event").expect("it ended")
}

async fn message(subscription: &mut Subscription) -> Message {
    match event(subscription).await {
        Event::Message(message) => message,
        Event::Gap(gap) => panic!("{gap}"),
    }
}

async fn gap(subscription: &mut Subscription) -> Gap {
    match event(subscription).await {
        Event::Message(message) => panic!("{message:?}"),
        Event::Gap(gap) => gap,
    }
}

/// Checks that a message published now is the very next event.
async fn assert_live(server: &Server, subscription: &mut Subscription, channel: &str) {
    let payload = fastrand::u64(..);
    assert_eq!(server.call(["PUBLISH", channel, &payload.to_string()]).integer(), 1);
    assert_eq!(message(subscription).await.decode::<u64>().unwrap(), payload);
}

/// Has the server publish the numbers below `count`, each padded to `width` bytes.
fn flood(server: &Server, channel: &str, count: usize, width: usize) {
    let script = "for n = 0, ARGV[2] - 1 do \
        redis.call('PUBLISH', ARGV[1], string.rep('0', ARGV[3] - #tostring(n)) .. n) end";
    server.call(["EVAL", script, "0", channel, &count.to_string(), &width.to_string()]);
}

fn number(message: &Message) -> usize {
    std::str::from_utf8(message.payload()).unwrap().parse().unwrap()
}

async fn wait_for_channels(server: &Server, count: usize) {
    eventually("the server to have the right channels", || async {
        server.call(["PUBSUB", "CHANNELS"]).list().len() == count
    })
    .await;
}
