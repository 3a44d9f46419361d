//! Where keys are, and so which of them one command may name together.

use std::time::Duration;

use tokio::time::Instant;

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

impl Client {
    /// The slot of `key` as it is stored, with this handle's key prefix.
    #[inline]
    pub(crate) fn slot_of(&self, key: &[u8]) -> u16 {
        match self.key_prefix() {
            "" => key_slot(key),
            prefix => key_slot([prefix.as_bytes(), key].concat()),
        }
    }

    /// `None` if the server cannot be asked now.
    pub(crate) async fn key_placement(&self, timeout: Option<Duration>) -> Option<KeyPlacement> {
        if !self.scope().is_routed() {
            return Some(KeyPlacement::Hidden);
        }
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
