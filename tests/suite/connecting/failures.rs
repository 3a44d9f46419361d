use respire_tests::{Mock, Port, Server};

use super::*;

#[tokio::test]
async fn a_refused_port() {
    let port = Port::reserve();
    let cause = format!("{}: cannot connect", port.address());
    refused(Client::builder(port.url()), ErrorKind::Connection, &cause).await;
}

#[tokio::test]
async fn a_database_that_the_server_lacks() {
    let server = Server::start();
    let cause = format!("{}: cannot select database 99", server.address());
    refused(Client::builder(server.url()).database(99), ErrorKind::Config, &cause).await;
}

#[tokio::test]
async fn a_full_server() {
    let server = Server::start();
    let mut occupant = server.admin();
    occupant.call(["CONFIG", "SET", "maxclients", "1"]);
    refused(Client::builder(server.url()), ErrorKind::Server, "max number of clients").await;
}

#[tokio::test]
async fn a_server_that_says_nothing() {
    let mock = Mock::start(|mut connection| async move { connection.ignore_the_rest().await });
    let error = Client::builder(mock.url()).timeout(SHORT).connect().await.unwrap_err();
    assert_error(&error, ErrorKind::Timeout, "no answer to the handshake within 400ms");
}

#[tokio::test]
async fn a_server_that_is_not_redis() {
    for (answer, kind, cause) in [
        ("HTTP/1.1 400 Bad Request\r\n\r\n", ErrorKind::Protocol, "not from a Redis server"),
        ("$400000000\r\n", ErrorKind::Protocol, "not from a Redis server"),
        ("\x15\x03\x03\x00\x02\x02\x32", ErrorKind::Tls, "use rediss://"),
    ] {
        let mock = Mock::start(move |mut connection| async move {
            connection.write(answer).await;
            connection.ignore_the_rest().await;
        });
        refused(Client::builder(mock.url()), kind, cause).await;
    }
}
