//! Learning a service's primary from its Sentinels.

use std::collections::HashMap;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use respire_resp::{DecodeError, Reply};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::plan::Plan;
use super::probe::{HEAD_START, Probe, keep_telling, nobody};
use super::{Layout, State};
use crate::connect::Purpose;
use crate::{Address, Error, ErrorKind, Result};

/// Far more than any deployment has; a Sentinel never forgets a peer that has gone.
const MOST_SENTINELS: usize = 32;

type Fields = HashMap<String, String>;

pub(super) struct Sentinels {
    service: String,
    /// The seeds, then those that they named.
    pub(super) known: watch::Sender<Vec<Address>>,
    /// The configuration epoch of the primary in use. Each failover has a higher one.
    epoch: Mutex<u64>,
}

/// What one Sentinel believes.
struct Opinion {
    epoch: u64,
    primary: Address,
    replicas: Vec<Address>,
    peers: Vec<Address>,
}

impl Sentinels {
    pub(super) fn new(service: &str, seeds: &[Address]) -> Self {
        Self {
            service: service.to_owned(),
            known: watch::Sender::new(seeds.to_vec()),
            epoch: Mutex::new(0),
        }
    }

    pub(super) async fn discover(
        &self,
        state: &State,
        layout: Option<&Layout>,
    ) -> Result<Option<Plan>> {
        let Opinion { epoch, primary, replicas, peers } = self.poll(state).await?;
        self.learn(peers, state.context.config.seeds.len());
        let current = layout.map(|layout| &layout.shards[0].primary);
        if current.is_none_or(|current| *current.address() != primary) {
            // The old primary still calls itself one for a while, so a Sentinel that lags must
            // not lead back to it. Epochs start again only if all Sentinels were replaced.
            if epoch < *self.epoch.lock() && current.is_some_and(|current| !current.is_troubled()) {
                return Ok(None);
            }
            verify(state, &primary).await?;
            *self.epoch.lock() = epoch;
        }
        Ok(Some(Plan::single(primary, replicas)))
    }

    /// Adds to the known Sentinels. The seeds always stay; of the others, the oldest make room.
    fn learn(&self, mut peers: Vec<Address>, seeds: usize) {
        self.known.send_if_modified(|known| {
            peers.retain(|peer| !known.contains(peer));
            known.extend_from_slice(&peers);
            let excess = known.len().saturating_sub(MOST_SENTINELS.max(seeds));
            known.drain(seeds..seeds + excess);
            !peers.is_empty()
        });
    }

    /// Asks every Sentinel, and believes the newest of those that answer promptly.
    async fn poll(&self, state: &State) -> Result<Opinion> {
        let known = self.known.borrow().clone();
        let mut asked: FuturesUnordered<_> =
            known.iter().map(|address| self.ask(state, address)).collect();
        let mut failure = None;
        let mut best = loop {
            match asked.next().await {
                Some(Ok(opinion)) => break opinion,
                Some(Err(error)) => keep_telling(&mut failure, error),
                None => return Err(failure.unwrap_or_else(nobody)),
            }
        };
        let grace = Instant::now() + HEAD_START;
        while let Ok(Some(opinion)) = timeout_at(grace, asked.next()).await {
            best = opinion.ok().filter(|opinion| opinion.epoch > best.epoch).unwrap_or(best);
        }
        Ok(best)
    }

    async fn ask(&self, state: &State, address: &Address) -> Result<Opinion> {
        let probe = Probe::dial(&state.context, address, Purpose::Sentinel).await?;
        let service = self.service.as_str();
        let map = |address| state.context.config.map_address(address);
        // The epoch is read first, so the address is never older than it. The address is asked
        // for apart, since during a failover only that command names the promoted replica.
        let details =
            probe.ask(&["SENTINEL", "MASTER", service], |reply| reply.decode::<Fields>()).await;
        let epoch = details.ok().and_then(|details| details.get("config-epoch")?.parse().ok());
        let primary: Option<(String, u16)> = probe
            .ask(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", service], |reply| reply.decode())
            .await?;
        let Some((host, port)) = primary else {
            let message = format!("the Sentinel knows no service named {service:?}");
            return Err(Error::new(ErrorKind::Config, message).at(address));
        };
        // A user who may not list the others can still reach the primary.
        let replicas =
            probe.ask(&["SENTINEL", "REPLICAS", service], healthy).await.unwrap_or_default();
        let peers =
            probe.ask(&["SENTINEL", "SENTINELS", service], healthy).await.unwrap_or_default();
        Ok(Opinion {
            epoch: epoch.unwrap_or(0),
            primary: map(Address::tcp(&host, port)),
            replicas: replicas.into_iter().map(map).collect(),
            peers: peers.into_iter().map(map).collect(),
        })
    }
}

/// The addresses of the listed servers that are up and, if they are replicas, in step.
fn healthy(reply: Reply<'_, '_>) -> Result<Vec<Address>, DecodeError> {
    let address = |server: Fields| {
        let down = server.get("flags")?.split(',').any(|flag| flag.ends_with("_down"));
        let linked = server.get("master-link-status").is_none_or(|status| status == "ok");
        let address = Address::tcp(server.get("ip")?, server.get("port")?.parse().ok()?);
        (linked && !down).then_some(address)
    };
    Ok(reply.decode::<Vec<Fields>>()?.into_iter().filter_map(address).collect())
}

/// Checks with the server itself that it is a primary.
async fn verify(state: &State, address: &Address) -> Result<()> {
    let probe = Probe::dial(&state.context, address, Purpose::Primary).await?;
    let is_primary = match probe.ask(&["ROLE"], |reply| reply.items()?.take::<String>()).await {
        Ok(role) => role == "master",
        Err(error) if error.kind() == ErrorKind::Server => !probe.link.server.is_replica(),
        Err(error) => return Err(error),
    };
    let message = "the Sentinels name this server as the primary, and it says that it is not";
    if is_primary { Ok(()) } else { Err(Error::new(ErrorKind::Connection, message).at(address)) }
}
