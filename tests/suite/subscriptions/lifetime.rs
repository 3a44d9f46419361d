//! Closing, dropping, and changing runtimes.

use respire::{ErrorKind, GapCause};
use tokio::runtime::{Builder, Handle};

use super::*;

async fn wait_until_nothing_is_left(server: &Server) {
    eventually("links and tasks to end", || async {
        server.clients() == 0 && Handle::current().metrics().num_alive_tasks() == 0
    })
    .await;
}

#[tokio::test]
async fn a_subscription_outlives_its_client_and_then_leaves_nothing() {
    let server = Server::start();
    let mut news = connect(&server.url(), "").await.subscribe(["news"]).await.unwrap();
    server.restart();
    gap(&mut news).await;
    assert_live(&server, &mut news, "news").await;
    drop(news);
    wait_until_nothing_is_left(&server).await;
}

#[tokio::test]
async fn closing_ends_streams_after_what_they_hold() {
    let server = Server::start();
    let redis = connect(&server.url(), "").await;
    let mut unread = redis.subscribe(["news"]).await.unwrap();
    let mut read = redis.subscribe(["news"]).await.unwrap();
    assert_live(&server, &mut read, "news").await;

    let (end, ()) = tokio::join!(read.next(), redis.close());
    assert!(end.is_none());
    message(&mut unread).await;
    assert!(unread.next().await.is_none() && redis.subscription().next().await.is_none());
    assert_eq!(redis.subscribe(["a"]).await.unwrap_err().kind(), ErrorKind::Closed);
    wait_until_nothing_is_left(&server).await;
}

#[test]
fn a_subscription_carries_on_in_the_next_runtime() {
    let server = Server::start();
    let runtime = || Builder::new_current_thread().enable_all().build().unwrap();
    let redis = Client::builder(server.url()).lazy().unwrap();
    let mut news = runtime().block_on(redis.subscribe(["news"])).unwrap();
    runtime().block_on(async {
        assert_eq!(gap(&mut news).await.cause(), GapCause::Reconnect);
        // A server that another test is starting may have a copy of the old socket for a moment.
        let subscribers = || server.call(["PUBSUB", "NUMSUB", "news"]).list()[1].integer();
        eventually("the old connection to end", || async { subscribers() == 1 }).await;
        assert_live(&server, &mut news, "news").await;
    });
    runtime().block_on(async {
        assert_live(&server, &mut redis.subscribe(["sport"]).await.unwrap(), "sport").await;
    });
}
