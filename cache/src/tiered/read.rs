//! A read of one or many ids that missed the local level, up to the point of loading.

use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::sync::Notify;
use tokio::time::timeout_at;

use super::budget::{Budget, CHUNK};
use super::cache::Core;
use super::flight::{Flight, Outcome, Share, Value};
use super::id::Id;
use super::lease::Lease;
use super::load::{Basis, Job, Rows};
use super::memory::{Lead, Role};
use super::remote::{Entry, Lookup};

/// How often to look at another's lease while the notice of its end can be expected.
const SLOW_POLL: Duration = Duration::from_secs(1);
const FAST_POLL: Duration = Duration::from_millis(100);

pub(super) struct Read<'a, T: Send + Sync + 'static> {
    core: &'a Core<T>,
    /// No two are equal.
    ids: &'a [Id],
    arrived: Instant,
    budget: Budget,
    alarm: Arc<Notify>,
    /// One for each id, once [`run`](Self::run) has succeeded.
    pub(super) values: Vec<Value<T>>,
    /// If set, it receives the loads whose readers got a stale value and need not wait.
    pub(super) refreshes: Option<Vec<Job<T>>>,
}

/// An id whose flight this read leads, and which it has yet to look up, or look up again.
struct Errand<T: Send + Sync + 'static> {
    index: usize,
    lead: Lead<T>,
    /// The stamp of an entry that did not decode.
    unreadable: String,
    /// Set while another holds the lease.
    due: Option<Instant>,
}

/// What is left to do after a lookup.
enum Next<T: Send + Sync + 'static> {
    Nothing,
    Ask(Errand<T>),
    Wait(Errand<T>),
    Load(Job<T>),
}

impl<'a, T: Send + Sync + 'static> Read<'a, T> {
    pub(super) fn new(core: &'a Core<T>, ids: &'a [Id], arrived: Instant) -> Self {
        let (budget, values) = (Budget::new(core.settings().budget), vec![None; ids.len()]);
        Self { core, ids, arrived, budget, alarm: Arc::default(), values, refreshes: None }
    }

    /// `loader` gives a value for each index into the ids. No index is passed to it twice.
    ///
    /// A read loads what it holds leases for before it waits for other leases, and settles its
    /// own flights before it follows others. So two batches never wait for each other.
    pub(super) async fn run<E, F>(
        &mut self,
        mut loader: impl FnMut(Vec<usize>) -> F,
    ) -> Result<(), Arc<E>>
    where
        E: Send + Sync + 'static,
        F: Future<Output = Result<Rows<T>, E>>,
    {
        let mut pending: Vec<_> = (0..self.ids.len()).collect();
        while !pending.is_empty() {
            let (mut errands, mut followed, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
            for index in take(&mut pending) {
                match self.core.memory.join(&self.ids[index].name, &self.alarm) {
                    Role::Leader(lead) => {
                        errands.push(Errand { index, lead, unreadable: String::new(), due: None });
                    }
                    Role::Follower(flight) => followed.push((index, flight)),
                }
            }
            while !errands.is_empty() {
                let jobs = self.ask(errands, &mut waiting).await;
                for (index, value) in self.core.load(jobs, &mut loader, &mut self.budget).await? {
                    self.values[index] = value;
                }
                errands = self.wait(&mut waiting).await;
            }
            let give_up = Instant::now() + self.core.settings().max_wait;
            for (index, flight) in followed {
                match self.follow(index, &flight, give_up).await? {
                    Some(value) => self.values[index] = value,
                    None => pending.push(index),
                }
            }
        }
        Ok(())
    }

    /// Gives `None` if the id has to be tried again.
    async fn follow<E: Send + Sync + 'static>(
        &mut self,
        index: usize,
        flight: &Arc<Flight<T>>,
        give_up: Instant,
    ) -> Result<Option<Value<T>>, Arc<E>> {
        let (name, start) = (&self.ids[index].name, Instant::now());
        match timeout_at(give_up.into(), flight.follow(self.arrived)).await {
            Ok(Share::Result(result)) => {
                self.core.count(|stats| stats.merged += 1);
                return result.map(Some);
            }
            Ok(Share::Nothing { stalled: true }) => self.budget.charge(start),
            Ok(Share::Nothing { stalled: false }) => {}
            Err(_) => self.core.memory.disown(name, flight),
        }
        Ok(self.core.memory.get(name, Instant::now()))
    }

    /// Looks the errands up, and gives those that need loading.
    async fn ask(
        &mut self,
        mut errands: Vec<Errand<T>>,
        waiting: &mut Vec<Errand<T>>,
    ) -> Vec<Job<T>> {
        if let Some(mut starting) = self.core.listen() {
            self.budget.spend(async { starting.wait_for(|ready| *ready).await.is_ok() }).await;
        }
        let mut jobs = Vec::new();
        while !errands.is_empty() {
            let rest = errands.split_off(errands.len().min(CHUNK));
            let chunk = std::mem::replace(&mut errands, rest);
            let (sent, timeout) = (Instant::now(), self.budget.left());
            let mut lookups = Vec::with_capacity(chunk.len());
            for errand in &chunk {
                lookups.push(self.look_up(errand, timeout));
            }
            let lookups = join_all(lookups).await;
            // A large batch is limited in how long it waits, not in how much it does.
            if errands.is_empty() || lookups.iter().any(Result::is_err) {
                self.budget.charge(sent);
            }
            for (errand, lookup) in chunk.into_iter().zip(lookups) {
                let next = match lookup {
                    Ok((lookup, lease)) => self.weigh_up(errand, lookup, lease, sent),
                    Err(basis) => errand.load(basis),
                };
                match next {
                    Next::Nothing => {}
                    Next::Ask(errand) => errands.push(errand),
                    Next::Wait(errand) => waiting.push(errand),
                    Next::Load(job) => jobs.push(job),
                }
            }
        }
        self.core.screen(jobs, &mut self.budget).await
    }

    /// Fails with the basis on which to load without Redis.
    async fn look_up(
        &self,
        errand: &Errand<T>,
        timeout: Duration,
    ) -> Result<(Lookup, Lease), Basis> {
        let remote = &self.core.remote;
        errand.lead.set_empty_handed(false);
        if self.core.switch.is_off(Instant::now()) {
            return Err(Basis::Unleased);
        }
        if timeout.is_zero() {
            remote.report_failure(&"no answer within the cache's budget");
            return Err(Basis::Outage);
        }
        let mut lease = Lease::new(remote.clone(), self.ids[errand.index].clone());
        match lease.request(&errand.unreadable, timeout).await {
            Ok(lookup) => Ok((lookup, lease)),
            Err(error) => {
                remote.report_failure(&error);
                Err(Basis::Outage)
            }
        }
    }

    fn weigh_up(
        &mut self,
        mut errand: Errand<T>,
        lookup: Lookup,
        lease: Lease,
        sent: Instant,
    ) -> Next<T> {
        let settings = self.core.settings();
        let (stale, busy_for) = match lookup {
            Lookup::Fresh(entry) => return self.hit(errand, entry, sent),
            Lookup::HeldOff => {
                self.count_miss(&errand);
                return errand.load(Basis::Unleased);
            }
            Lookup::Granted(_, stale) => (stale, None),
            Lookup::Busy(left, stale) => (stale, Some(left)),
        };
        self.count_miss(&errand);
        let age = Duration::from_millis(stale.as_ref().map_or(0, |s| s.fresh_for.unsigned_abs()));
        let stale = stale.and_then(|entry| self.core.decode(&entry.payload?));
        let fallback = stale.clone().zip(settings.stale_if_error.checked_sub(age));
        let fallback = fallback.map(|(value, left)| (value, sent + left));
        let index = errand.index;
        let job = |lead: Option<Lead<T>>| {
            let basis = Basis::Leased(lease.kept(lead.as_ref().map(Lead::spoiler)));
            Job { index, lead, basis, fallback }
        };

        if stale.is_some() && age < settings.stale_while_refresh {
            errand.lead.settle(Outcome::Value(stale.clone(), sent), None);
            match (busy_for, &mut self.refreshes) {
                (None, None) => return Next::Load(job(None)),
                (None, Some(refreshes)) => refreshes.push(job(None)),
                (Some(_), _) => {}
            }
            self.core.count(|stats| stats.stale += 1);
            self.values[index] = stale;
            return Next::Nothing;
        }
        let Some(busy_for) = busy_for else { return Next::Load(job(Some(errand.lead))) };
        let (now, give_up) = (Instant::now(), self.arrived + settings.max_wait);
        if give_up <= now {
            return errand.load(Basis::Unleased);
        }
        let poll = if self.core.memory.trust.covers(now) { SLOW_POLL } else { FAST_POLL };
        errand.due = Some(give_up.min(now + poll.min(busy_for)));
        errand.lead.advance();
        errand.lead.set_empty_handed(true);
        Next::Wait(errand)
    }

    fn hit(&mut self, mut errand: Errand<T>, entry: Entry, sent: Instant) -> Next<T> {
        let value = match entry.payload.map(|payload| self.core.decode(&payload)) {
            Some(None) => {
                errand.unreadable = entry.stamp;
                return Next::Ask(errand);
            }
            decoded => decoded.flatten(),
        };
        self.core.count(|stats| stats.redis_hits += u64::from(errand.due.is_none()));
        let fresh_for = Duration::from_millis(entry.fresh_for.unsigned_abs());
        let keep_until = self.core.keep_until(sent, fresh_for);
        errand.lead.settle(Outcome::Value(value.clone(), sent), Some(keep_until));
        self.values[errand.index] = value;
        Next::Nothing
    }

    /// Only an errand's first lookup counts.
    fn count_miss(&self, errand: &Errand<T>) {
        self.core.count(|stats| stats.redis_misses += u64::from(errand.due.is_none()));
    }

    /// Waits until some of the leases may have ended, and gives their errands.
    async fn wait(&mut self, waiting: &mut Vec<Errand<T>>) -> Vec<Errand<T>> {
        while let Some(first) = waiting.iter().filter_map(|errand| errand.due).min() {
            let now = Some(Instant::now());
            let due: Vec<_> =
                waiting.extract_if(.., |one| one.lead.take_roused() || one.due <= now).collect();
            if !due.is_empty() {
                self.budget.refill();
                return due;
            }
            let _ = timeout_at(first.into(), self.alarm.notified()).await;
        }
        Vec::new()
    }
}

impl<T: Send + Sync + 'static> Errand<T> {
    fn load(self, basis: Basis) -> Next<T> {
        Next::Load(Job { index: self.index, lead: Some(self.lead), basis, fallback: None })
    }
}
