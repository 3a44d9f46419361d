use std::io;
use std::sync::{Arc, Mutex};

use respire_tests::{Mock, Port, Server};

use super::*;

#[tokio::test]
async fn the_url_chooses_database_and_name_in_both_protocols() {
    let server = Server::builder().password("p@ss/word").start();
    for protocol in [2, 3] {
        let (address, name) = (server.address(), format!("api{protocol}"));
        let url =
            format!(" Valkey://:p@ss%2Fword@{address}/5?protocol={protocol}&clientName={name}\n");
        let _redis = working(Client::builder(url)).await;

        let clients = server.call(["CLIENT", "LIST"]);
        let ours = clients.text().lines().find(|line| line.contains(&name)).unwrap();
        assert!(ours.contains(" db=5 "), "{ours}");
        // Redis 6.2 shows neither the protocol nor the library, and 7.0 not the library.
        if ours.contains(" resp=") {
            assert!(ours.contains(&format!(" resp={protocol}")), "{ours}");
        }
        if ours.contains(" lib-name=") {
            assert!(ours.contains(" lib-name=respire "), "{ours}");
        }
    }
}

#[tokio::test]
async fn unix_sockets() {
    let server = Server::builder().user("app", MARKER, "~* +@all").start();
    let path = server.socket().display().to_string();
    working(Client::builder(&path)).await;
    for url in [
        format!("unix://app:{MARKER}@{path}?db=2"),
        format!("redis+unix://{path}?db=2&user=app&pass={MARKER}"),
    ] {
        assert_eq!(whoami(&working(Client::builder(url)).await).await, "app");
    }
    assert!(server.info("db2").is_some());

    let missing = server.file("missing.sock").display().to_string();
    refused(Client::builder(&missing), ErrorKind::Connection, &missing).await;
}

#[tokio::test]
async fn every_address_of_a_name_is_tried() {
    let (closed, server) = (Port::reserve(), Server::start());
    let silent = Mock::start(|mut connection| async move { connection.ignore_the_rest().await });
    let addresses = vec![closed.address(), silent.address(), server.address()];
    working(Client::builder("cache.invalid:1").resolver(move |host, port| {
        assert_eq!((&*host, port), ("cache.invalid", 1));
        std::future::ready(Ok(addresses.clone()))
    }))
    .await;
    assert!(silent.accepted() > 0);
}

#[tokio::test]
async fn the_name_is_resolved_at_each_connect() {
    let (old, new) = (Server::start(), Server::start());
    new.call(["SET", "k", "moved"]);
    let target = Arc::new(Mutex::new(old.address()));
    let current = Arc::clone(&target);
    let builder = Client::builder("cache.invalid:1")
        .resolver(move |_, _| std::future::ready(Ok(vec![*current.lock().unwrap()])));
    let redis = working(builder).await;

    *target.lock().unwrap() = new.address();
    old.kill();
    assert_eq!(redis.get("k").await.unwrap().as_deref(), Some("moved"));
}

#[tokio::test]
async fn a_resolver_that_fails_is_named() {
    let builder = || Client::builder("cache.invalid:1");
    let failing = builder().resolver(|_, _| async { Err(io::Error::other("no such host")) });
    refused(failing, ErrorKind::Connection, "cannot resolve the name: no such host").await;
    let empty = builder().resolver(|_, _| async { Ok(Vec::new()) });
    refused(empty, ErrorKind::Connection, "no address").await;
    let silent = builder().resolver(|_, _| std::future::pending()).timeout(SHORT);
    assert_error(&silent.connect().await.unwrap_err(), ErrorKind::Timeout, "not resolved");
}
