//! Connections of one's own.

mod tenancy;
mod watch;

use std::ops::Deref;
use std::time::{Duration, Instant};

pub(crate) use self::tenancy::Tenancy;
pub use self::watch::Tx;
use crate::client::Scope;
use crate::dispatch::{Attempts, Fate};
use crate::{Client, Error, ErrorKind, Result};

/// A connection of one's own, with every method of [`Client`].
///
/// Commands that change a connection's state, such as SELECT, are allowed here. A lease never
/// reconnects and never sends a call again, since the state would be lost. When it is dropped its
/// connection goes back to the pool if it is known to be unchanged, and is closed otherwise.
#[derive(Debug)]
pub struct Lease(Client);

impl Client {
    /// Takes a connection from the pool.
    ///
    /// ```no_run
    /// # async fn example(redis: respire::Client) -> respire::Result<()> {
    /// let lease = redis.lease().await?;
    /// lease.command("SELECT").arg(2).await?;
    /// lease.set("name", "Ada").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// On a cluster, the lease settles on the node that serves its first call.
    pub async fn lease(&self) -> Result<Lease> {
        let tenancy = Tenancy::new(self, false);
        let mut attempts = Attempts::new(self.config(), Instant::now(), None, Duration::ZERO);
        let mut earlier = None;
        loop {
            if self.core.topology.layout(attempts.give_up).await?.is_cluster() {
                break;
            }
            let layout = self.core.topology.fresh_layout(attempts.give_up).await?;
            let node = || Ok(layout.shard(None).primary.clone());
            let Err(error) = tenancy.bind(self, node, attempts.give_up).await else { break };
            if attempts.unconnected(&error) != Fate::NotRun
                || !attempts.next(self.telemetry()).await
            {
                // An attempt that began just before the deadline does not say why.
                return Err(earlier
                    .filter(|_| error.kind() == ErrorKind::Timeout)
                    .unwrap_or(error));
            }
            earlier = Some(error);
        }
        Ok(Lease(self.scoped(Scope::Lease(tenancy))))
    }
}

impl Lease {
    /// Closes this connection, in place of giving it back. The client stays open.
    pub fn close(self) {
        if let Some(bound) = self.0.scope.lease().and_then(Tenancy::bound) {
            bound.pooled.link.abort(Error::new(ErrorKind::Closed, "the lease was closed"));
        }
    }
}

impl Deref for Lease {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.0
    }
}
