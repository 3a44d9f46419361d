//! Settings, and the check that the servers will keep what they are given.

use std::time::Duration;

use futures_util::future::try_join_all;
use respire::{Client, Error, ErrorKind, NodeClient, ReadFrom, Result};

use super::Revocations;
use crate::namespace::{DEFAULT_PREFIX, namespace};
use crate::span::millis;

/// The settings of [`Revocations`].
#[must_use = "call `start`"]
#[derive(Clone, Debug)]
pub struct RevocationsBuilder {
    redis: Client,
    name: String,
    prefix: String,
    margin: Duration,
    accept_eviction: bool,
}

impl RevocationsBuilder {
    pub(super) fn new(redis: &Client, name: String) -> Self {
        Self {
            redis: redis.reading_from(ReadFrom::Primary),
            name,
            prefix: DEFAULT_PREFIX.to_owned(),
            margin: Duration::from_secs(10 * 60),
            accept_eviction: false,
        }
    }

    /// What the keys start with: `respire` unless set.
    pub fn prefix(mut self, prefix: impl AsRef<str>) -> Self {
        prefix.as_ref().clone_into(&mut self.prefix);
        self
    }

    /// How long an entry outlives its token: ten minutes unless set. It must cover the leeway of
    /// your validators and the error of their clocks.
    pub fn margin(mut self, margin: Duration) -> Self {
        self.margin = margin;
        self
    }

    /// Starts without asking the servers whether they evict keys. A revoked token whose entry is
    /// evicted works again.
    pub fn accept_eviction(mut self) -> Self {
        self.accept_eviction = true;
        self
    }

    /// Fails if any server reports a `maxmemory-policy` other than `noeviction`, or cannot be
    /// asked. Replicas count, since one may be promoted, except those that cannot be reached.
    pub async fn start(self) -> Result<Revocations> {
        if !self.accept_eviction {
            let nodes = self.redis.nodes().await?;
            try_join_all(nodes.iter().map(refuse_eviction)).await?;
        }
        Ok(Revocations {
            redis: self.redis,
            base: namespace(&self.prefix, "revoked").part(self.name),
            // A time to live of zero is an error.
            margin_millis: millis(self.margin).max(1),
        })
    }
}

async fn refuse_eviction(node: &NodeClient) -> Result<()> {
    let address = node.address();
    // INFO, since hosted services often forbid CONFIG.
    let problem = match node.info().section("memory").await {
        Ok(info) => match info.get("maxmemory_policy") {
            None | Some("noeviction") => return Ok(()),
            Some(policy) => format!(
                "{address} has maxmemory-policy {policy}, so it may forget that a token was \
                 revoked; set it to noeviction"
            ),
        },
        Err(error) if matches!(error.code(), Some("NOPERM" | "ERR")) => {
            format!("cannot tell whether {address} evicts keys ({}); allow INFO", error.message())
        }
        Err(error) if !node.is_primary() && is_out_of_reach(&error) => {
            tracing::warn!(%error, "cannot tell whether a replica evicts keys");
            return Ok(());
        }
        Err(error) => return Err(error),
    };
    Err(Error::new(ErrorKind::Config, format!("{problem}, or call `accept_eviction`")))
}

fn is_out_of_reach(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Connection | ErrorKind::Timeout | ErrorKind::Unavailable)
}
