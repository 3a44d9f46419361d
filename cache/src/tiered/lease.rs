//! The sole right, across processes, to store one id's next value.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use respire::Result;
use respire::internal::Coalescer;
use tokio::runtime::{self, Handle};
use tokio::time::{MissedTickBehavior, interval_at};

use super::budget::CHUNK;
use super::id::{Id, unique};
use super::record::{Record, Stored};
use super::remote::Remote;
use super::script::{self, Acquire, AcquireRequest, Finish, FinishRequest, Holder, LeaseAnswer};

/// The leases of one instance.
pub(super) struct Leases {
    remote: Arc<Remote>,
    acquire: Coalescer<Acquire>,
    finish: Coalescer<Finish>,
    next_owner: AtomicU64,
    /// By runtime and owner. Each runtime that is listed has a task that renews its leases.
    held: Mutex<HashMap<runtime::Id, HashMap<u64, Held>>>,
    on_loss: Box<dyn Fn(&Id) + Send + Sync>,
}

#[derive(Clone)]
struct Held {
    id: Id,
    holder: Holder,
    since: Instant,
}

/// A lease that Redis has granted, or may have. Dropping it gives it back.
pub(super) struct Lease {
    leases: Arc<Leases>,
    id: Id,
    holder: Holder,
    runtime: Handle,
    must_release: bool,
    is_renewed: bool,
}

impl Leases {
    /// `on_loss` is called when a renewal finds that a lease has ended.
    pub(super) fn new(remote: Arc<Remote>, on_loss: impl Fn(&Id) + Send + Sync + 'static) -> Self {
        Self {
            acquire: Coalescer::new(&remote.redis, Acquire(remote.settings)),
            finish: Coalescer::new(&remote.redis, Finish(remote.clone())),
            remote,
            next_owner: unique().into(),
            held: Mutex::default(),
            on_loss: Box::new(on_loss),
        }
    }

    /// Reads the entry and, unless it is fresh and not the `rejected` one, asks for the lease.
    pub(super) async fn request(
        self: &Arc<Self>,
        id: &Id,
        rejected: u64,
        timeout: Duration,
    ) -> Result<(LeaseAnswer, Option<Stored>, Option<Lease>)> {
        let owner = self.next_owner.fetch_add(1, Relaxed);
        let mut lease = Lease {
            leases: self.clone(),
            id: id.clone(),
            holder: Holder { owner, grant: None },
            runtime: Handle::current(),
            must_release: true,
            is_renewed: false,
        };
        let request = AcquireRequest { id: id.clone(), owner, rejected };
        let result = self.acquire.call(request, Some(timeout)).await;
        if let Ok((LeaseAnswer::Granted(grant), stored)) = result {
            lease.holder.grant = Some(grant);
            self.start_renewing(&mut lease);
            return Ok((LeaseAnswer::Granted(grant), stored, Some(lease)));
        }
        lease.must_release = result.as_ref().is_err_and(|error| error.may_have_run());
        result.map(|(answer, stored)| (answer, stored, None))
    }

    fn start_renewing(self: &Arc<Self>, lease: &mut Lease) {
        let held = Held { id: lease.id.clone(), holder: lease.holder, since: Instant::now() };
        let (runtime, mut all) = (lease.runtime.id(), self.held.lock());
        let has_task = all.contains_key(&runtime);
        all.entry(runtime).or_default().insert(lease.holder.owner, held);
        drop(all);
        lease.is_renewed = true;
        if !has_task {
            lease.runtime.spawn(Renewer { leases: self.clone(), runtime: Some(runtime) }.run());
            // Tokio keeps a thread's newest task from other threads. If that were the renewer, a
            // loader that computes without yielding would hold it up.
            lease.runtime.spawn(async {});
        }
    }
}

/// The task that renews the leases of one runtime, so that a reader's own work cannot delay that.
struct Renewer {
    leases: Arc<Leases>,
    /// `None` once it is no longer listed.
    runtime: Option<runtime::Id>,
}

impl Renewer {
    async fn run(mut self) {
        // A renewal that fails leaves time for another.
        let period = self.leases.remote.settings.lease / 4;
        let mut ticks = interval_at(tokio::time::Instant::now() + period, period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let Some(due) = self.older_than(period / 2) else { return };
            let leases = &*self.leases;
            let renew = |Held { id, holder, .. }| async move {
                if let Ok(false) = script::renew(&leases.remote, &id, holder, period).await {
                    (leases.on_loss)(&id);
                    for held in leases.held.lock().values_mut() {
                        held.remove(&holder.owner);
                    }
                }
            };
            stream::iter(due).for_each_concurrent(CHUNK, renew).await;
        }
    }

    /// `None` if there are no leases at all, which ends the task.
    fn older_than(&mut self, age: Duration) -> Option<Vec<Held>> {
        let (now, mut all) = (Instant::now(), self.leases.held.lock());
        let Some(held) = all.get(&self.runtime?).filter(|held| !held.is_empty()) else {
            all.remove(&self.runtime.take()?);
            return None;
        };
        Some(held.values().filter(|held| held.since + age <= now).cloned().collect())
    }
}

impl Drop for Renewer {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime {
            self.leases.held.lock().remove(&runtime);
        }
    }
}

impl Lease {
    /// Stores `record` unless the lease was lost, and says whether it was still held.
    pub(super) async fn finish(mut self, record: Record) -> Result<bool> {
        self.stop_renewing();
        let request = FinishRequest { id: self.id.clone(), holder: self.holder, record };
        let held = self.leases.finish.call(request, None).await;
        self.must_release = held.is_err();
        held
    }

    fn stop_renewing(&mut self) {
        if std::mem::take(&mut self.is_renewed)
            && let Some(held) = self.leases.held.lock().get_mut(&self.runtime.id())
        {
            held.remove(&self.holder.owner);
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.stop_renewing();
        if self.must_release {
            let holder = Holder { grant: None, ..self.holder };
            let request = FinishRequest { id: self.id.clone(), holder, record: Record::previous() };
            let leases = self.leases.clone();
            // If this fails too, the lease runs out.
            let release = async move { leases.finish.call(request, None).await };
            self.runtime.spawn(self.leases.remote.redis.finish_before_close(release));
        }
    }
}
