//! A read of one or many ids that missed the local level, up to the point of loading.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::sync::Notify;
use tokio::time::timeout_at;

use super::budget::{Budget, CHUNK};
use super::core::Core;
use super::entry::Entry;
use super::flight::{Flight, Outcome, Share, Value};
use super::id::Id;
use super::lease::Lease;
use super::load::{Basis, Job, Rows};
use super::memory::{Lead, Role};
use super::remote::Lookup;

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
    /// Plain commands have been tried for all the ids.
    peeked: bool,
    /// The indices that it has yet to begin on.
    untouched: Range<usize>,
    to_ask: Vec<Errand<T>>,
    /// Those whose leases others hold.
    waiting: Vec<Errand<T>>,
    to_load: Vec<Job<T>>,
    /// One for each id, once [`run`](Self::run) has succeeded.
    pub(super) values: Vec<Value<T>>,
    /// If set, it receives the loads whose readers got a stale value and need not wait.
    pub(super) refreshes: Option<Vec<Job<T>>>,
}

/// An id whose flight this read leads, and which it has yet to look up, or look up again.
struct Errand<T: Send + Sync + 'static> {
    index: usize,
    lead: Lead<T>,
    /// Plain commands have been tried, so it is the script's turn.
    peeked: bool,
    /// The stamp of an entry that did not decode, or zero.
    unreadable: u64,
    /// Set while another holds the lease.
    due: Option<Instant>,
}

/// What came of asking about an errand.
enum Answer {
    Peeked(Option<Entry>),
    LookedUp(Lookup, Lease),
    /// It is to be loaded without Redis.
    None(Basis),
}

impl<'a, T: Send + Sync + 'static> Read<'a, T> {
    pub(super) fn new(core: &'a Core<T>, ids: &'a [Id], arrived: Instant) -> Self {
        Self {
            core,
            ids,
            arrived,
            budget: Budget::new(core.settings().budget),
            alarm: Arc::default(),
            peeked: false,
            untouched: 0..ids.len(),
            to_ask: Vec::new(),
            waiting: Vec::new(),
            to_load: Vec::new(),
            values: vec![None; ids.len()],
            refreshes: None,
        }
    }

    /// For the ids that a [glance](Core::glance) did not find, with what it left of the budget.
    pub(super) fn after_glance(self, budget: Budget) -> Self {
        Self { budget, peeked: true, ..self }
    }

    /// Takes the first step for one id without the lists of a batch. For a hit, it is the last.
    pub(super) async fn start_alone(&mut self) {
        if self.core.listen().is_none()
            && let Role::Leader(lead) = self.core.memory.join(&self.ids[0].name, &self.alarm)
        {
            self.untouched.start = 1;
            let (errand, sent) = (Errand::new(0, lead, false), Instant::now());
            let answer = self.ask_one(&errand, sent, self.budget.left()).await;
            self.weigh_up(errand, answer, sent);
            if !self.is_done() {
                self.budget.charge(sent);
            }
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.untouched.is_empty() && !self.leads_any()
    }

    fn leads_any(&self) -> bool {
        !(self.to_ask.is_empty() && self.to_load.is_empty())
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
        let mut pending: Vec<_> = take(&mut self.untouched).collect();
        while !pending.is_empty() || self.leads_any() {
            let mut followed = Vec::new();
            for index in take(&mut pending) {
                match self.core.memory.join(&self.ids[index].name, &self.alarm) {
                    Role::Leader(lead) => self.to_ask.push(Errand::new(index, lead, self.peeked)),
                    Role::Follower(flight) => followed.push((index, flight)),
                }
            }
            while self.leads_any() {
                self.ask().await;
                let jobs = self.core.screen(take(&mut self.to_load), &mut self.budget).await;
                for (index, value) in self.core.load(jobs, &mut loader, &mut self.budget).await? {
                    self.values[index] = value;
                }
                self.wait().await;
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

    /// Asks Redis about the errands, until each is settled, waiting or to be loaded.
    async fn ask(&mut self) {
        self.core.let_listener_start(&mut self.budget).await;
        while !self.to_ask.is_empty() {
            let chunk: Vec<_> = self.to_ask.drain(..self.to_ask.len().min(CHUNK)).collect();
            let (sent, timeout) = (Instant::now(), self.budget.left());
            let mut questions = Vec::with_capacity(chunk.len());
            for errand in &chunk {
                questions.push(self.ask_one(errand, sent, timeout));
            }
            let answers = join_all(questions).await;
            // A large batch is limited in how long it waits, not in how much it does.
            if self.to_ask.is_empty() || answers.iter().any(|one| matches!(one, Answer::None(_))) {
                self.budget.charge(sent);
            }
            for (errand, answer) in chunk.into_iter().zip(answers) {
                self.weigh_up(errand, answer, sent);
            }
        }
    }

    async fn ask_one(&self, errand: &Errand<T>, now: Instant, timeout: Duration) -> Answer {
        let (remote, id) = (&self.core.remote, &self.ids[errand.index]);
        errand.lead.set_empty_handed(false);
        if self.core.switch.is_off(now) {
            return Answer::None(Basis::Unleased);
        }
        if timeout.is_zero() {
            remote.report_failure(&"no answer within the cache's budget");
            return Answer::None(Basis::Outage);
        }
        let answer = if errand.peeked {
            let mut lease = Lease::new(remote.clone(), id.clone());
            let lookup = Box::pin(lease.request(errand.unreadable, timeout)).await;
            lookup.map(|lookup| Answer::LookedUp(lookup, lease))
        } else {
            remote
                .peek(&id.key, self.core.memory.has_local_level(), timeout)
                .await
                .map(Answer::Peeked)
        };
        answer.unwrap_or_else(|error| {
            remote.report_failure(&error);
            Answer::None(Basis::Outage)
        })
    }

    /// Settles an errand, or puts it on the list for its next step.
    fn weigh_up(&mut self, mut errand: Errand<T>, answer: Answer, sent: Instant) {
        errand.peeked = true;
        let (stale, busy_for, lease) = match answer {
            Answer::Peeked(Some(entry)) | Answer::LookedUp(Lookup::Fresh(entry), _) => {
                return self.hit(errand, entry, sent);
            }
            Answer::Peeked(None) => return self.to_ask.push(errand),
            Answer::None(basis) => return self.to_load.push(errand.into_job(basis)),
            Answer::LookedUp(Lookup::HeldOff, _) => {
                self.count_miss(&errand);
                return self.to_load.push(errand.into_job(Basis::Unleased));
            }
            Answer::LookedUp(Lookup::Granted(_, stale), lease) => (stale, None, lease),
            Answer::LookedUp(Lookup::Busy(left, stale), lease) => (stale, Some(left), lease),
        };
        self.count_miss(&errand);
        let settings = self.core.settings();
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
                (None, None) => return self.to_load.push(job(None)),
                (None, Some(refreshes)) => refreshes.push(job(None)),
                (Some(_), _) => {}
            }
            self.core.count(|stats| stats.stale += 1);
            self.values[index] = stale;
            return;
        }
        let Some(busy_for) = busy_for else { return self.to_load.push(job(Some(errand.lead))) };
        let (now, give_up) = (Instant::now(), self.arrived + settings.max_wait);
        if give_up <= now {
            return self.to_load.push(errand.into_job(Basis::Unleased));
        }
        let poll = if self.core.memory.trust.covers(now) { SLOW_POLL } else { FAST_POLL };
        errand.due = Some(give_up.min(now + poll.min(busy_for)));
        errand.lead.advance();
        errand.lead.set_empty_handed(true);
        self.waiting.push(errand);
    }

    fn hit(&mut self, mut errand: Errand<T>, entry: Entry, sent: Instant) {
        let value = match entry.payload.map(|payload| self.core.decode(&payload)) {
            Some(None) => {
                errand.unreadable = entry.stamp;
                return self.to_ask.push(errand);
            }
            decoded => decoded.flatten(),
        };
        self.core.count(|stats| stats.redis_hits += u64::from(errand.due.is_none()));
        let fresh_for = Duration::from_millis(entry.fresh_for.unsigned_abs());
        let keep_until = self.core.keep_until(sent, fresh_for);
        errand.lead.settle(Outcome::Value(value.clone(), sent), Some(keep_until));
        self.values[errand.index] = value;
    }

    /// Only an errand's first lookup counts.
    fn count_miss(&self, errand: &Errand<T>) {
        self.core.count(|stats| stats.redis_misses += u64::from(errand.due.is_none()));
    }

    /// Waits until some of the leases may have ended, and has their errands asked about again.
    async fn wait(&mut self) {
        while let Some(first) = self.waiting.iter().filter_map(|errand| errand.due).min() {
            let now = Some(Instant::now());
            let due = self.waiting.extract_if(.., |one| one.lead.take_roused() || one.due <= now);
            self.to_ask.extend(due);
            if !self.to_ask.is_empty() {
                return self.budget.refill();
            }
            let _ = timeout_at(first.into(), self.alarm.notified()).await;
        }
    }
}

impl<T: Send + Sync + 'static> Errand<T> {
    fn new(index: usize, lead: Lead<T>, peeked: bool) -> Self {
        Self { index, lead, peeked, unreadable: 0, due: None }
    }

    fn into_job(self, basis: Basis) -> Job<T> {
        Job { index: self.index, lead: Some(self.lead), basis, fallback: None }
    }
}
