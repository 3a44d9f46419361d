//! Where a server listens.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where a server listens: a host and port, or a Unix socket. Cheap to clone.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address(Arc<Endpoint>);

#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Endpoint {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

impl Address {
    /// A host name or IP address, and a port. An IPv6 address may come with or without brackets.
    pub fn tcp(host: &str, port: u16) -> Self {
        let host = host.trim().trim_start_matches('[').trim_end_matches(']').to_ascii_lowercase();
        Self(Arc::new(Endpoint::Tcp { host, port }))
    }

    /// The path of a Unix socket.
    pub fn unix(path: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Endpoint::Unix(path.into())))
    }

    /// The host, unless this is a Unix socket.
    pub fn host(&self) -> Option<&str> {
        match self.endpoint() {
            Endpoint::Tcp { host, .. } => Some(host),
            Endpoint::Unix(_) => None,
        }
    }

    /// The port, unless this is a Unix socket.
    pub fn port(&self) -> Option<u16> {
        match self.endpoint() {
            Endpoint::Tcp { port, .. } => Some(*port),
            Endpoint::Unix(_) => None,
        }
    }

    /// The path, if this is a Unix socket.
    pub fn path(&self) -> Option<&Path> {
        match self.endpoint() {
            Endpoint::Tcp { .. } => None,
            Endpoint::Unix(path) => Some(path),
        }
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.endpoint() {
            Endpoint::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Endpoint::Tcp { host, port } => write!(f, "{host}:{port}"),
            Endpoint::Unix(path) => path.display().fmt(f),
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
