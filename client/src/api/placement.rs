//! Where keys are, and so which of them one command may name together.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;

use super::per_client::per_client;
use crate::deadline::FOREVER;
use crate::spec::SLOTS;
use crate::{Client, ErrorKind, Key, Result, Spec, engine, key_slot};

const CLIENT_ID: Spec = Spec::read("CLIENT ID");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyPlacement {
    /// Every key is on one server.
    OneServer,
    /// Keys of one slot are on one server.
    BySlot,
    /// There is no telling. A sharding proxy sends a script to the server of its first key, which
    /// would then write the other keys in the wrong place.
    Hidden,
}

/// What has been learned of a client's servers, so that a short-lived coalescer need not ask again.
#[derive(Default)]
pub(crate) struct KnownPlacement {
    reported: OnceLock<KeyPlacement>,
    /// A server that passes for a single one has refused keys of different slots.
    refused_slots: AtomicBool,
    /// Held by the one caller that is asking.
    asking: tokio::sync::Mutex<()>,
}

impl KnownPlacement {
    pub(crate) fn of(redis: &Client) -> Arc<Self> {
        match is_routed(redis) {
            true => per_client(redis),
            false => Arc::new(Self { reported: KeyPlacement::Hidden.into(), ..Self::default() }),
        }
    }

    pub(crate) fn get(&self) -> Option<KeyPlacement> {
        match self.refused_slots.load(Relaxed) {
            true => Some(KeyPlacement::BySlot),
            false => self.reported.get().copied(),
        }
    }

    pub(crate) fn note_refusal_of_slots(&self) {
        self.refused_slots.store(true, Relaxed);
    }

    /// Asks the server, unless another caller is doing so.
    pub(crate) async fn learn(&self, redis: &Client, timeout: Option<Duration>) {
        if let Ok(_asking) = self.asking.try_lock()
            && let Some(placement) = redis.key_placement(timeout).await
        {
            let _ = self.reported.set(placement);
        }
    }
}

impl Client {
    /// The slot of `key` as it is stored, with this handle's key prefix.
    #[inline]
    pub(crate) fn slot_of(&self, key: &[u8]) -> u16 {
        match self.key_prefix() {
            "" => key_slot(key),
            prefix => key_slot([prefix.as_bytes(), key].concat()),
        }
    }

    /// Whether a write to `slot` would be queued at once.
    pub(crate) fn is_connected_for(&self, slot: Option<u16>) -> bool {
        let layout = self.core().topology.current();
        let link = layout.as_ref().and_then(|layout| layout.shard(slot).primary.current_link());
        link.is_some_and(|link| link.closed().is_none())
    }

    /// For a routed handle. `None` if the server cannot be asked now.
    async fn key_placement(&self, timeout: Option<Duration>) -> Option<KeyPlacement> {
        {
            let layout = self.core().topology.current();
            let layout = layout.as_ref()?;
            if layout.is_cluster() {
                return Some(KeyPlacement::BySlot);
            }
            if layout.shards[0].primary.current_link()?.server.version().is_none() {
                return Some(KeyPlacement::Hidden);
            }
        }
        // Some sharding proxies pass INFO on to a server, but a connection has an id on none.
        let timeout = timeout.map(|timeout| timeout.min(FOREVER));
        match engine::ask::<u64>(&self.sender, &CLIENT_ID, &[], timeout).await {
            Ok(_) => Some(KeyPlacement::OneServer),
            Err(error) => match error.kind() {
                ErrorKind::Decode | ErrorKind::Server => !error.is_transient(),
                // A proxy that hangs up on it would do so each time, on everyone's connection.
                kind => kind == ErrorKind::Connection && error.may_have_run(),
            }
            .then_some(KeyPlacement::Hidden),
        }
    }
}

/// Whether the handle's calls go to wherever their keys are, and not to one node or a lease.
pub fn is_routed(redis: &Client) -> bool {
    redis.scope().is_routed()
}

/// One key under `prefix` on each primary that can hold any.
pub async fn key_on_each_primary(redis: &Client, prefix: &Key) -> Result<Vec<Key>> {
    // A hash tag in a prefix puts every key in one slot.
    let slot = |number| redis.slot_of(prefix.tag(number).as_ref());
    if !redis.scope().is_routed() || slot(0) == slot(1) {
        return Ok(vec![prefix.tag(0)]);
    }
    let give_up = Instant::now() + redis.config().timeout;
    let layout = redis.core().topology.fresh_layout(give_up).await?;
    let mut keys = vec![None; layout.shards.len()];
    // These reach every slot.
    for key in (0..7 * SLOTS).map(|number| prefix.tag(number)) {
        let place = &mut keys[layout.index(Some(redis.slot_of(key.as_ref())))];
        if place.replace(key).is_none() && keys.iter().all(Option::is_some) {
            break;
        }
    }
    Ok(keys.into_iter().flatten().collect())
}
