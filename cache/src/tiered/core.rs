//! What the clones of a cache share, and the small steps that its reads and writes have in common.

use std::sync::Arc;
use std::time::{Duration, Instant};

use respire::OneArg;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};

use super::budget::Budget;
use super::filter::Filter;
use super::listener::Listener;
use super::memory::Memory;
use super::remote::Remote;
use super::settings::Settings;
use super::switch::Switch;
use super::{Codec, Stats};

pub(super) struct Core<T> {
    pub(super) remote: Arc<Remote>,
    pub(super) memory: Arc<Memory<T>>,
    pub(super) switch: Arc<Switch>,
    pub(super) filter: Option<Arc<Filter>>,
    pub(super) codec: Box<dyn Codec<T>>,
    pub(super) load_permits: Semaphore,
    pub(super) listener: Listener,
}

impl<T: Send + Sync + 'static> Core<T> {
    #[inline]
    pub(super) fn usable<'a>(&self, id: &'a OneArg) -> Option<&'a [u8]> {
        id.bytes().inspect_err(|cause| self.remote.warn("a read passed the cache by", cause)).ok()
    }

    /// Whether reads go straight to their loaders.
    pub(super) fn is_bypassed(&self, now: Instant) -> bool {
        if Handle::try_current().is_err() {
            self.remote.warn("a read passed the cache by", &"it is not in a tokio runtime");
            return true;
        }
        let off = self.switch.is_off(now);
        if off {
            // It has to hear that it is turned on again.
            self.listen();
        }
        off
    }

    /// Makes sure of the listener, and gives something to wait on if that is still starting.
    pub(super) fn listen(&self) -> Option<watch::Receiver<bool>> {
        self.listener.start(&self.remote, &self.memory, &self.switch)
    }

    /// Waits for a listener that is still starting, while the budget lasts.
    pub(super) async fn let_listener_start(&self, budget: &mut Budget) {
        if let Some(mut starting) = self.listen() {
            budget.spend(async { starting.wait_for(|ready| *ready).await.is_ok() }).await;
        }
    }

    pub(super) fn decode(&self, payload: &[u8]) -> Option<Arc<T>> {
        let value = self.codec.decode(payload).ok();
        if value.is_none() {
            self.count(|stats| stats.codec_errors += 1);
            // A codec's error may quote the entry, which may be a secret.
            self.remote.warn("an entry counts as a miss", &"it does not decode");
        }
        value.map(Arc::new)
    }

    /// When the local copy of an entry ends. `sent` is before the server measured `fresh_for`.
    pub(super) fn keep_until(&self, sent: Instant, fresh_for: Duration) -> Instant {
        let settings = self.settings();
        sent + fresh_for.min(settings.jittered(settings.local_ttl))
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.remote.settings
    }

    pub(super) fn count(&self, change: impl FnOnce(&mut Stats)) {
        self.remote.recorder.count(change);
    }
}
