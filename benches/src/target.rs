//! The servers that the contestants talk to.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use respire_tests::{Certificates, Cluster, Server};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::data::{ELEMENTS, ENTRIES};

/// The sorts of deployment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// One server, over TCP.
    Plain,
    /// One server, over TLS.
    Tls,
    /// Three primaries.
    Cluster,
}

/// A running deployment that holds the benchmark's data.
#[derive(Debug)]
pub enum Target {
    /// One server, over TCP.
    Plain(Server),
    /// One server, and the certificate of its authority.
    Tls(Server, String),
    /// Three primaries.
    Cluster(Cluster),
}

impl Target {
    /// Starts the servers and fills them.
    pub fn start(kind: Kind) -> Self {
        let target = match kind {
            Kind::Plain => Self::Plain(Server::start()),
            Kind::Tls => {
                let certificates = Certificates::generate();
                Self::Tls(Server::builder().tls(&certificates).start(), certificates.authority)
            }
            Kind::Cluster => Self::Cluster(
                Cluster::builder().replicas(0).node_timeout(Duration::from_secs(60)).start(),
            ),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.expect("a runtime").block_on(target.fill()).expect("the data is written");
        target
    }

    async fn fill(&self) -> respire::Result<()> {
        let redis = self.respire().await;
        redis.mset_non_atomic(ENTRIES.iter().map(|entry| (&entry.key, &entry.value))).await?;
        let mut batch = respire::Batch::new();
        for (n, entry) in ENTRIES[..ELEMENTS].iter().enumerate() {
            let (key, value) = (entry.key.as_str(), entry.value.as_str());
            batch.push(redis.rpush("list", [value]));
            batch.push(redis.command("HSET").args(["hash", key, value]));
            batch.push(redis.command("ZADD").arg("scores").arg(n as f64 * 1.5).arg(value));
            batch.push(redis.command("XADD").args(["stream", "*", "key", key, "value", value]));
        }
        redis.pipeline(batch).await.map(drop)
    }

    /// A respire client with default settings.
    pub async fn respire(&self) -> respire::Client {
        let mut settings = respire::Client::builder(self.url());
        if let Self::Tls(_, authority) = self {
            settings = settings.tls(respire::Tls::new().ca_pem(authority));
        }
        settings.connect().await.expect("respire connects")
    }

    /// The server, or the first node.
    pub fn server(&self) -> &Server {
        match self {
            Self::Plain(server) | Self::Tls(server, _) => server,
            Self::Cluster(cluster) => &cluster.nodes()[0],
        }
    }

    /// Its URL.
    pub fn url(&self) -> String {
        self.server().url()
    }

    /// Its address.
    pub fn address(&self) -> SocketAddr {
        self.server().address()
    }

    /// TLS settings that trust the server, if it speaks TLS.
    pub fn rustls(&self) -> Option<Arc<rustls::ClientConfig>> {
        let Self::Tls(_, authority) = self else { return None };
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::from_pem_slice(authority.as_bytes()));
        let provider = rustls::crypto::CryptoProvider::get_default().expect("a provider").clone();
        let builder = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("TLS versions");
        Some(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
    }
}
