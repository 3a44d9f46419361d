//! Contenders for a lock. Two may hold it at once only if a failover came between their grants.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use respire::Client;
use respire_recipes::{Lock, LockGuard};

use super::{Crew, Job, fickle};
use crate::site::{Era, Site, TAGS, TIMEOUT};

const TTL: Duration = Duration::from_secs(2);
const WAIT: Duration = Duration::from_millis(500);
/// What a request that is under way as the wait ends may add.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Holders {
    /// By contender, with the era in which each asked.
    guards: HashMap<usize, (LockGuard, Era)>,
    last_fence: u64,
}

struct Contender {
    id: usize,
    lock: Lock,
    holders: Arc<Mutex<Holders>>,
}

pub(super) fn start(crew: &mut Crew<'_>, clients: &[Client; 2]) {
    for tag in &TAGS[..3] {
        let holders = Arc::<Mutex<Holders>>::default();
        for (id, redis) in clients.iter().enumerate() {
            let lock = Lock::new(redis, *tag).ttl(TTL);
            crew.hire(format!("lock {tag}"), 150, Contender { id, lock, holders: holders.clone() });
        }
    }
}

impl Job for Contender {
    async fn turn(&mut self, site: &Site, random: &mut Rng) -> bool {
        let era = site.era();
        let acquire = site.call("Lock::acquire", WAIT + GRACE, self.lock.acquire(WAIT));
        let Some(Ok(Some(guard))) = fickle(site, random, acquire).await else { return false };
        self.enter(site, guard, era);
        // Some hold it for long enough to renew it.
        let work = if random.u8(..20) == 0 { TTL / 2 } else { Duration::from_millis(100) };
        tokio::time::sleep(work).await;
        let (guard, _) = self.holders.lock().guards.remove(&self.id).expect("its own guard");
        if !guard.is_held() {
            site.count("locks: lost while held");
        }
        if random.bool() {
            // A failure leaves the lock to its lease.
            let _ = site.call("LockGuard::release", TIMEOUT, guard.release()).await;
        }
        true
    }
}

impl Contender {
    fn enter(&self, site: &Site, guard: LockGuard, era: Era) {
        let mut holders = self.holders.lock();
        site.count("locks: granted");
        if guard.is_held() {
            for (other, since) in holders.guards.values().filter(|(other, _)| other.is_held()) {
                if site.is_steady_since(*since) && site.is_steady_since(era) {
                    let fences = (other.fence(), guard.fence());
                    site.violation("two holders", format_args!("with fences {fences:?}"));
                } else {
                    site.count("locks: granted twice at a failover");
                }
            }
            if guard.fence() <= holders.last_fence && site.is_steady_since(era) {
                let fences = (holders.last_fence, guard.fence());
                site.violation("fence did not grow", format_args!("{fences:?}"));
            }
            holders.last_fence = holders.last_fence.max(guard.fence());
        }
        holders.guards.insert(self.id, (guard, era));
    }
}
