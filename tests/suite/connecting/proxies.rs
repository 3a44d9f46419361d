//! Proxies and hosted services that refuse parts of the handshake.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use respire_tests::{Mock, MockCommand, Server};

use super::*;

fn without(commands: &[&str]) -> respire_tests::ServerBuilder {
    let hide = |server: respire_tests::ServerBuilder, name| {
        server.config("rename-command", format!("{name} \"\""))
    };
    commands.iter().fold(Server::builder(), hide)
}

/// A server that hangs up when `objects`, after sending `last_words`, and also after each GET.
fn hanging_up(
    last_words: &'static str,
    objects: impl Fn(usize, &MockCommand) -> bool + Send + Sync + 'static,
) -> Mock {
    let objects = Arc::new(objects);
    Mock::start(move |mut connection| {
        let objects = Arc::clone(&objects);
        async move {
            while let Some(command) = connection.read_any().await {
                if objects(connection.index(), &command) {
                    return connection.write(last_words).await;
                } else if command.name() == "GET" {
                    return connection.write("$1\r\nv\r\n").await;
                }
                connection.write(command.routine_reply().as_deref().unwrap_or("-ERR no\r\n")).await;
            }
        }
    })
}

fn hellos(mock: &Mock) -> usize {
    mock.all_commands().iter().filter(|command| command.starts_with("HELLO")).count()
}

async fn assert_gets(redis: &Client) {
    assert_eq!(redis.get("k").await.unwrap().as_deref(), Some("v"));
}

#[tokio::test]
async fn a_real_server_without_hello_or_client() {
    for hidden in [&["HELLO"][..], &["CLIENT"], &["HELLO", "CLIENT", "INFO"]] {
        let server = without(hidden).password("right").user("app", "pw", "~* +@all -ping").start();
        let builder = || Client::builder(server.url()).database(3).client_name("api");

        working(builder().password("right")).await;
        assert_eq!(whoami(&working(builder().username("app").password("pw")).await).await, "app");
        let mut admin = server.admin();
        admin.call(["SELECT", "3"]);
        assert_eq!(admin.call(["GET", "k"]).text(), "v");

        refused(builder().password(MARKER), ErrorKind::Auth, "refused the user name").await;
        refused(builder().database(0), ErrorKind::Auth, "requires a password").await;
        refused(builder().password("right").database(99), ErrorKind::Config, "database 99").await;
    }
}

#[tokio::test]
async fn a_password_that_is_not_needed_is_fine_with_or_without_hello() {
    for hidden in [&[][..], &["HELLO"]] {
        let server = without(hidden).start();
        working(Client::builder(server.url()).password(MARKER)).await;
    }
}

#[tokio::test]
async fn a_refusal_by_closing_is_paid_for_once() {
    for (unknown, last_words) in [
        (&["HELLO"][..], ""),
        (&["HELLO"], "-ERR unsupported\r\n"),
        (&["HELLO", "CLIENT", "INFO"], ""),
        (&["CLIENT"], ""),
    ] {
        let mock = hanging_up(last_words, |_, command| unknown.contains(&&*command.name()));
        let objections = || {
            let commands = mock.all_commands();
            commands.iter().filter(|c| unknown.iter().any(|name| c.starts_with(name))).count()
        };
        let redis = Client::builder(mock.url()).client_name("api").connect().await.unwrap();
        let at_first = objections();
        for _ in 0..3 {
            assert_gets(&redis).await;
        }
        assert_eq!(objections(), at_first, "{unknown:?}");
    }
}

#[tokio::test]
async fn a_cut_connection_is_no_downgrade() {
    for cuts in 1..=2 {
        let mock = hanging_up("", move |index, _| index < cuts);
        let redis = Client::connect(mock.url()).await.unwrap();
        let at_first = hellos(&mock);
        assert_eq!(at_first, 2, "HELLO is tried again before RESP2 is settled for");
        assert_gets(&redis).await;
        assert_gets(&redis).await;
        assert!(hellos(&mock) > at_first, "a reconnect asks for RESP3");
    }
}

#[tokio::test]
async fn an_outage_is_no_downgrade() {
    let is_down = Arc::new(AtomicBool::new(true));
    let state = Arc::clone(&is_down);
    let mock = hanging_up("", move |_, _| state.load(SeqCst));
    refused(Client::builder(mock.url()), ErrorKind::Connection, "closed the connection").await;

    let redis = Client::builder(mock.url()).lazy().unwrap();
    redis.get("k").timeout(SHORT).await.unwrap_err();
    is_down.store(false, SeqCst);
    assert_gets(&redis).await;
    let before = hellos(&mock);
    assert_gets(&redis).await;
    assert_gets(&redis).await;
    assert!(hellos(&mock) > before);
}
