use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::clock::Clock;
use crate::idle::Entry;
use crate::ledger::{Ledger, Purpose};
use crate::pooled::Member;
use crate::slot::{Occupied, Slot};
use crate::stats::Discard;
use crate::{Config, Manager};

/// What a pool's handles, its lent connections and its background task have in common.
// The ledger starts a cache line, away from what is only read.
#[repr(C, align(64))]
pub(crate) struct Shared<M: Manager> {
    pub(crate) ledger: Mutex<Ledger<Member<M>>>,
    pub(crate) config: Config,
    pub(crate) manager: M,
    pub(crate) closing: CancellationToken,
    /// Whether a background task is alive.
    pub(crate) maintained: AtomicBool,
    pub(crate) wants_top_up: Notify,
    pub(crate) wants_checks: Notify,
    /// Held while topping up, so that a shortfall is not made up twice.
    pub(crate) topping_up: tokio::sync::Mutex<()>,
    pub(crate) clock: Clock,
}

impl<M: Manager> Shared<M> {
    pub(crate) fn new(manager: M, config: Config) -> Self {
        Self {
            manager,
            config,
            ledger: Mutex::new(Ledger::new()),
            closing: CancellationToken::new(),
            maintained: AtomicBool::new(false),
            wants_top_up: Notify::new(),
            wants_checks: Notify::new(),
            topping_up: tokio::sync::Mutex::new(()),
            clock: Clock::start(),
        }
    }

    #[inline]
    pub(crate) fn now(&self) -> Duration {
        self.clock.now()
    }

    /// Unlocks a ledger that may have fallen below `min_idle`.
    #[inline]
    pub(crate) fn unlock_and_top_up(&self, ledger: MutexGuard<'_, Ledger<Member<M>>>) {
        let short = ledger.shortfall(&self.config) > 0;
        drop(ledger);
        if short {
            self.wants_top_up.notify_one();
        }
    }

    pub(crate) fn close(&self) {
        let now = self.now();
        let (waiters, idle) = self.ledger.lock().close(now);
        self.closing.cancel();
        drop(waiters);
        self.close_all(idle.into_iter().map(|entry| (entry, Discard::Closed)));
    }

    /// Closes connections that each hold a slot for [`Purpose::Close`].
    #[cold]
    pub(crate) fn close_all(
        &self,
        entries: impl IntoIterator<Item = (Box<Entry<Member<M>>>, Discard)>,
    ) {
        for (entry, reason) in entries {
            Occupied::new(Slot::adopt(self, Purpose::Close), entry).discard(reason);
        }
    }
}
