//! Servers and users that cannot have tracking.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use respire::Client;
use respire_cache::NearCache;
use respire_tests::{Server, eventually};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::get;

struct Warnings(Arc<AtomicUsize>);

impl<S: tracing::Subscriber> Layer<S> for Warnings {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        self.0.fetch_add(usize::from(*event.metadata().level() == tracing::Level::WARN), Relaxed);
    }
}

#[tokio::test]
async fn reads_go_to_the_server_and_the_reason_is_given_once() {
    // With only one subscriber, tracing lets the first thread to reach an event switch it off.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let warnings = Arc::new(AtomicUsize::new(0));
    let subscriber = tracing_subscriber::registry().with(Warnings(warnings.clone()));
    let _logging = tracing::subscriber::set_default(subscriber);
    for (builder, options, reason) in [
        (Server::builder(), "?protocol=2", "RESP2"),
        (Server::builder().config("rename-command", "HELLO \"\""), "", "RESP2"),
        (Server::builder().config("rename-command", "CLIENT \"\""), "", "CLIENT"),
        (Server::builder().config("user", "default on nopass ~* +@all -pttl"), "", "pttl"),
    ] {
        let server = builder.start();
        let redis = Client::connect(server.url() + options).await.unwrap();
        let near = NearCache::builder(&redis).build();
        warnings.store(0, Relaxed);
        for value in ["1", "2", "3"] {
            server.call(["SET", "k", value]);
            assert_eq!(get(&near, &redis, "k").await.as_deref(), Some(value));
        }
        let why = near.obstacle().unwrap().to_string();
        assert!(why.contains(reason), "{why}");
        assert_eq!((near.stats().entries, server.calls("get")), (0, 3), "{why}");
        assert_eq!(warnings.load(Relaxed), 1, "{why}");
    }
}

#[tokio::test]
async fn caching_starts_once_the_user_is_allowed_to_track() {
    let server = Server::builder().config("user", "default on nopass ~* +@all -client").start();
    let builder = Client::builder(server.url()).heartbeat(Duration::from_secs(1));
    let redis = builder.connect().await.unwrap();
    let near = NearCache::builder(&redis).build();
    get(&near, &redis, "k").await;
    assert_eq!(near.obstacle().unwrap().code(), Some("NOPERM"));

    server.call(["ACL", "SETUSER", "default", "+client"]);
    let is_hit = || async { get(&near, &redis, "k").await.is_none() && near.stats().hits > 0 };
    eventually("reads are cached", is_hit).await;
    assert!(near.obstacle().is_none());
}
