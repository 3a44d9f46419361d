use respire::{Bytes, Tls};
use respire_tests::{Certificates, Server};

use super::*;

fn trusting(certificates: &Certificates) -> Tls {
    Tls::new().ca_pem(&certificates.authority)
}

#[tokio::test]
async fn a_private_ca() {
    let certificates = Certificates::generate();
    let server = Server::builder().tls(&certificates).password(MARKER).start();
    let builder = || Client::builder(server.url()).password(MARKER);

    let redis = working(builder().tls(trusting(&certificates))).await;
    let large = Bytes::from(vec![7; 3 << 20]);
    redis.set("large", large.clone()).await.unwrap();
    assert!(redis.get("large").decode::<Bytes>().await.unwrap() == large);

    let ca = server.file("ca.crt");
    let url =
        format!("rediss://:{MARKER}@localhost:{}?ssl_ca_certs={}", server.port(), ca.display());
    let address = server.address();
    working(Client::builder(url).resolver(move |_, _| std::future::ready(Ok(vec![address])))).await;

    // Neither the system's roots nor another CA vouch for it.
    refused(builder(), ErrorKind::Tls, "`tls_ca_file`").await;
    refused(builder().tls(trusting(&Certificates::generate())), ErrorKind::Tls, "certificate")
        .await;
}

#[tokio::test]
async fn a_certificate_for_another_name() {
    let certificates = Certificates::for_names(&["cache.invalid"]);
    let server = Server::builder().tls(&certificates).start();
    let builder = |tls| Client::builder(server.url()).tls(tls);
    let tls = || trusting(&certificates);

    refused(builder(tls()), ErrorKind::Tls, "`tls_server_name`").await;
    refused(builder(tls().server_name("other.invalid")), ErrorKind::Tls, "other.invalid").await;
    working(builder(tls().server_name("cache.invalid"))).await;
    let port = Some(server.port());
    let names =
        tls().server_name_map(move |at| (at.port() == port).then(|| "cache.invalid".into()));
    working(builder(names)).await;
}

#[tokio::test]
async fn client_certificates() {
    let certificates = Certificates::generate();
    let server = Server::builder().mutual_tls(&certificates).start();
    let builder = |tls| Client::builder(server.url()).tls(tls);
    let tls = || trusting(&certificates);

    let ours = &certificates.client;
    working(builder(tls().identity_pem(&ours.certificate, &ours.key))).await;
    working(builder(tls().identity_files(server.file("client.crt"), server.file("client.key"))))
        .await;

    refused(builder(tls()), ErrorKind::Tls, "client certificate").await;
    let stranger = Certificates::generate().client;
    let unknown = tls().identity_pem(&stranger.certificate, &stranger.key);
    refused(builder(unknown), ErrorKind::Tls, "client certificate").await;
    let mismatched = tls().identity_pem(&ours.certificate, &stranger.key);
    refused(builder(mismatched), ErrorKind::Config, "certificate and key").await;
}

#[test]
fn unusable_settings_are_found_without_connecting() {
    let certificates = Certificates::generate();
    let (tls, chain) = (trusting(&certificates), &certificates.client.certificate);
    let (folder, port) = (tempfile::tempdir().unwrap(), respire_tests::Port::reserve());
    for (tls, cause) in [
        (Tls::new().ca_file(folder.path().join("missing.pem")), "missing.pem"),
        (Tls::new().ca_pem("no certificate"), "expected PEM certificates"),
        (tls.clone().identity_pem(chain, format!("-----BEGIN {MARKER}")), "private key"),
        (tls.server_name("cache:6379"), "with no port"),
    ] {
        let error = Client::builder(port.url()).tls(tls).lazy().unwrap_err();
        assert_error(&error, ErrorKind::Config, cause);
    }
}

#[tokio::test]
async fn tls_to_a_plain_port() {
    let server = Server::start();
    let builder = Client::builder(server.url()).tls(trusting(&Certificates::generate()));
    let error = builder.timeout(SHORT).connect().await.unwrap_err();
    // The server answers or not, depending on whether the random greeting holds a newline.
    assert!(matches!(error.kind(), ErrorKind::Tls | ErrorKind::Timeout), "{error:?}");
    assert_error(&error, error.kind(), "use redis://");
}

#[tokio::test]
async fn plain_to_a_tls_port() {
    let server = Server::builder().tls(&Certificates::generate()).start();
    let builder = Client::builder(server.address().to_string());
    refused(builder, ErrorKind::Connection, "use rediss://").await;
}
