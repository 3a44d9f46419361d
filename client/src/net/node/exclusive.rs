//! The links that a node's pool lends to one owner at a time.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use respire_pool::{Manager, Pool, Pooled};
use respire_resp::Command;
use tokio::time::Instant;

use super::Remote;
use crate::deadline::Deadline;
use crate::net::link::{Link, Outcome, Sharing};
use crate::{Error, ErrorKind, Result};

pub(crate) type PooledLink = Pooled<Supplier>;

/// A link that closes when its owner drops it.
pub(crate) struct Exclusive {
    pub(crate) link: Arc<Link>,
    /// Set while the connection's state may differ from what the handshake left.
    dirty: AtomicBool,
    pub(super) generation: u64,
}

impl Exclusive {
    pub(crate) fn is_dirty(&self) -> bool {
        self.dirty.load(Relaxed)
    }

    pub(crate) fn set_dirty(&self, dirty: bool) {
        self.dirty.store(dirty, Relaxed);
    }
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        self.link.abort(Error::new(ErrorKind::Connection, "the connection was given up"));
    }
}

pub(crate) struct Supplier(pub(super) Arc<Remote>);

impl Manager for Supplier {
    type Connection = Exclusive;
    type Error = Error;

    async fn connect(&self) -> Result<Exclusive> {
        let remote = &self.0;
        let generation = remote.generation.load(Relaxed);
        let connection = remote.dial().await?;
        let link =
            Link::start(&remote.address, connection, Sharing::Exclusive, &remote.context.config);
        remote.lent(&link);
        Ok(Exclusive { link, dirty: AtomicBool::new(false), generation })
    }

    async fn check(&self, exclusive: &mut Exclusive) -> Result<()> {
        let deadline = Deadline::new(Instant::now(), None, self.0.context.config.timeout);
        // Any reply is a sign of life, even NOPERM.
        match exclusive.link.exchange(&[&Command::new("PING")], deadline).await {
            Outcome::Failed(_) => Err(Error::new(ErrorKind::Connection, "no reply to PING")),
            Outcome::One(_) | Outcome::Many(_) => Ok(()),
        }
    }

    fn is_reusable(&self, exclusive: &Exclusive) -> bool {
        !exclusive.is_dirty()
            && exclusive.generation == self.0.generation.load(Relaxed)
            && exclusive.link.is_idle()
            && exclusive.link.renew_at.is_none_or(|renew_at| Instant::now() < renew_at)
    }
}

pub(super) fn pool(remote: &Arc<Remote>) -> Pool<Supplier> {
    let config = &remote.context.config;
    let settings = respire_pool::Config::default()
        .max_open(config.pool_max_open)
        .max_idle(config.pool_max_idle)
        .min_idle(config.pool_min_idle)
        .idle_timeout(config.pool_idle_timeout)
        .max_lifetime(config.pool_max_lifetime)
        .checkout_timeout(config.pool_checkout_timeout)
        // The dialer has its own limit, and its error says which stage was slow.
        .dial_timeout(config.timeout * 2)
        .check_after(config.heartbeat)
        .check_timeout(config.timeout / 3);
    Pool::new(Supplier(remote.clone()), settings)
}

pub(super) fn checkout_error(error: respire_pool::Error<Error>, max_open: usize) -> Error {
    if error.kind() == respire_pool::ErrorKind::Exhausted {
        return exhausted(max_open);
    }
    let message = error.to_string();
    error.into_source().unwrap_or_else(|| Error::new(ErrorKind::Connection, message))
}

pub(super) fn exhausted(max_open: usize) -> Error {
    let message = format!(
        "all {max_open} connections for blocking commands, watches and leases stayed in use; \
         raise `pool_max_open`"
    );
    Error::new(ErrorKind::PoolExhausted, message)
}
