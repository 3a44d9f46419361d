//! Refusals, and credentials that change.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use respire::{Credentials, ErrorKind, GapCause};

use super::*;

fn start() -> (Server, String) {
    let server = Server::builder().user("app", "pw", "resetchannels &a &b &c +@all").start();
    let url = format!("redis://app:pw@{}", server.address());
    (server, url)
}

#[tokio::test]
async fn a_refusal_fails_only_the_call_that_asked() {
    on_both_protocols(async |protocol| {
        let (server, url) = start();
        let redis = connect(&url, protocol).await;
        let (refused, allowed) =
            tokio::join!(redis.subscribe(["b", "secret"]), redis.subscribe(["a"]));
        let error = refused.unwrap_err();
        assert_eq!((error.code(), error.command()), (Some("NOPERM"), Some("SUBSCRIBE")));
        assert!(error.message().starts_with("channel \"secret\": NOPERM"), "{error}");
        let mut allowed = allowed.unwrap();
        wait_for_channels(&server, 1).await;

        allowed.subscribe(["a", "secret"]).await.unwrap_err();
        assert_live(&server, &mut allowed, "a").await;
        server.call(["ACL", "SETUSER", "app", "&secret"]);
        allowed.subscribe(["secret"]).await.unwrap();
        assert_live(&server, &mut allowed, "secret").await;
    })
    .await;
}

#[tokio::test]
async fn a_revoked_channel_is_reported_spares_the_others_and_comes_back() {
    on_both_protocols(async |protocol| {
        let (server, url) = start();
        let redis = connect(&url, &format!("{protocol}&timeout=2s")).await;
        let mut both = redis.subscribe(["a", "b"]).await.unwrap();
        let mut other = redis.subscribe(["c"]).await.unwrap();
        server.call(["ACL", "SETUSER", "app", "resetchannels", "&a", "&c"]);

        let gaps = [gap(&mut both).await, gap(&mut both).await];
        let refusal = gaps.iter().find_map(Gap::error).unwrap();
        assert_eq!(refusal.topic().unwrap().name(), b"b");
        assert_eq!(both.status().unwrap_err().code(), Some("NOPERM"));
        assert_live(&server, &mut both, "a").await;
        assert_eq!(gap(&mut other).await.cause(), GapCause::Reconnect);

        server.call(["ACL", "SETUSER", "app", "&b"]);
        assert_eq!(gap(&mut both).await.cause(), GapCause::Reconnect);
        assert_live(&server, &mut both, "b").await;
        assert_live(&server, &mut other, "c").await;
    })
    .await;
}

#[tokio::test]
async fn a_wrong_password_fails_without_waiting() {
    let (server, url) = start();
    let redis = connect(&url, "timeout=1h").await;
    server.call(["ACL", "SETUSER", "app", "resetpass", ">other"]);
    let outcome = tokio::time::timeout(PATIENCE, redis.subscribe(["a"])).await.unwrap();
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Auth);
}

#[tokio::test]
async fn expiring_credentials_are_renewed_in_place_where_the_protocol_allows() {
    on_both_protocols(async |protocol| {
        let server = Server::builder()
            .user("old", "pw", "allchannels +@all")
            .user("new", "pw", "allchannels +@all")
            .start();
        let generation = Arc::new(AtomicUsize::new(0));
        let current = generation.clone();
        let provider = move || {
            let credentials = match current.load(Ordering::SeqCst) {
                0 => Credentials::new("old", "pw").expires_in(Duration::from_secs(2)),
                _ => Credentials::new("new", "pw"),
            };
            async { Ok::<_, Infallible>(credentials) }
        };
        let builder = Client::builder(format!("{}?{protocol}", server.url()));
        let redis = builder.credentials_provider(provider).connect().await.unwrap();
        let mut news = redis.subscribe(["news"]).await.unwrap();
        generation.store(1, Ordering::SeqCst);
        eventually("the subscriber to be the new user", || async {
            server.call(["CLIENT", "LIST", "TYPE", "pubsub"]).text().contains("user=new")
        })
        .await;
        if protocol == "protocol=2" {
            assert_eq!(gap(&mut news).await.cause(), GapCause::Reconnect);
        }
        assert_live(&server, &mut news, "news").await;
    })
    .await;
}
