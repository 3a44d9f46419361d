//! All that an invalidation must reach in one process: the local level and the flights.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::flight::{Flight, Outcome, Value};
use super::horizon::Horizon;
use crate::{LocalCache, local};

pub(super) type Weigher<T> = Box<dyn Fn(&T) -> usize + Send + Sync>;
type Flights<T> = HashMap<Arc<[u8]>, Arc<Flight<T>>>;

/// An invalidation keeps the ids of its group from being kept by a batch that is on its way.
const GROUPS: usize = 512;

/// The two counts in front of an `Arc`'s contents.
const ARC_HEADER: usize = 2 * size_of::<usize>();

pub(super) struct Memory<T> {
    local: Option<LocalCache<Arc<[u8]>, Kept<T>>>,
    weigher: Option<Weigher<T>>,
    /// Held while the local level changes, so that no invalidation falls between check and fill.
    flights: Mutex<Flights<T>>,
    /// How many invalidations there have been. It and the next change only under that lock.
    era: AtomicU64,
    /// For each group of ids, the era that its last invalidation began. A batch goes by this, since
    /// a flight for each id would cost as much as the read.
    changed_in: Box<[AtomicU64]>,
    hasher: RandomState,
    /// Until when the subscription is taken to be whole.
    pub(super) trust: Horizon,
}

struct Kept<T> {
    value: Value<T>,
    /// Weighed beforehand, since the user's code must not run under the lock.
    bytes: usize,
}

pub(super) enum Role<T: Send + Sync + 'static> {
    Leader(Lead<T>),
    Follower(Arc<Flight<T>>),
}

/// The duty to settle a flight. Dropping it lets a follower take over.
pub(super) struct Lead<T: Send + Sync + 'static> {
    memory: Arc<Memory<T>>,
    name: Arc<[u8]>,
    flight: Arc<Flight<T>>,
    settled: bool,
}

impl<T: Send + Sync + 'static> Memory<T> {
    pub(super) fn new(entries: Option<usize>, bytes: Option<(usize, Weigher<T>)>) -> Self {
        let (bytes, weigher) = bytes.unzip();
        let mut builder = LocalCache::<Arc<[u8]>, Kept<T>>::builder();
        if let Some(entries) = entries {
            builder = builder.max_entries(entries);
        }
        if let Some(bytes) = bytes {
            builder = builder
                .max_bytes(bytes, |name, kept| kept.bytes.saturating_add(ARC_HEADER + name.len()));
        }
        let local = entries.or(bytes).map(|_| builder.build());
        let groups = if local.is_some() { GROUPS } else { 1 };
        Self {
            local,
            weigher,
            flights: Mutex::default(),
            era: 0.into(),
            changed_in: (0..groups).map(|_| 0.into()).collect(),
            hasher: RandomState::default(),
            trust: Horizon::new(),
        }
    }

    #[inline]
    pub(super) fn get(&self, name: &[u8], now: Instant) -> Option<Value<T>> {
        let local = self.local.as_ref().filter(|_| self.trust.covers(now))?;
        local.get_at(name, now, |kept| kept.value.clone())
    }

    pub(super) fn has_local_level(&self) -> bool {
        self.local.is_some()
    }

    pub(super) fn stats(&self) -> local::Stats {
        self.local.as_ref().map(LocalCache::stats).unwrap_or_default()
    }

    /// Joins the id's flight, or starts one that rings `alarm`.
    pub(super) fn join(self: &Arc<Self>, name: &Arc<[u8]>, alarm: &Arc<Notify>) -> Role<T> {
        // Made beforehand, to keep the lock short.
        let flight = Arc::new(Flight::new(alarm.clone()));
        match self.flights.lock().entry(name.clone()) {
            Entry::Occupied(current) => return Role::Follower(current.get().clone()),
            Entry::Vacant(place) => place.insert(flight.clone()),
        };
        Role::Leader(Lead { memory: self.clone(), name: name.clone(), flight, settled: false })
    }

    pub(super) fn rouse(&self, name: &[u8]) {
        if let Some(flight) = self.flights.lock().get(name) {
            flight.rouse();
        }
    }

    pub(super) fn forget(&self, name: &[u8]) {
        let mut changes = self.local.as_ref().map(LocalCache::defer);
        let mut flights = self.flights.lock();
        self.group_of(name).store(self.era.fetch_add(1, SeqCst) + 1, SeqCst);
        if flights.get(name).is_some_and(|flight| !flight.survives_invalidation()) {
            flights.remove(name);
        }
        if let Some(changes) = &mut changes {
            changes.remove(name);
        }
    }

    pub(super) fn forget_all(&self) {
        let mut changes = self.local.as_ref().map(LocalCache::defer);
        let mut flights = self.flights.lock();
        let era = self.era.fetch_add(1, SeqCst) + 1;
        self.changed_in.iter().for_each(|group| group.store(era, SeqCst));
        flights.retain(|_, flight| flight.survives_invalidation());
        if let Some(changes) = &mut changes {
            changes.clear();
        }
    }

    /// Keeps later readers from joining `flight`, and its value out of the local level.
    pub(super) fn disown(&self, name: &[u8], flight: &Arc<Flight<T>>) {
        remove(&mut self.flights.lock(), name, flight);
    }

    /// Ends a flight and keeps its value, unless an invalidation got there first.
    fn land(&self, lead: &Lead<T>, value: Value<T>, until: Instant) {
        let Some(local) = &self.local else { return self.disown(&lead.name, &lead.flight) };
        let (kept, mut changes) = (self.weighed(value), local.defer());
        let mut flights = self.flights.lock();
        if remove(&mut flights, &lead.name, &lead.flight) {
            changes.insert_until(lead.name.clone(), kept, until);
        }
    }

    pub(super) fn era(&self) -> u64 {
        self.era.load(SeqCst)
    }

    /// Keeps a value that was asked for in `era`, unless it may have been invalidated since.
    pub(super) fn keep(&self, name: &[u8], value: Value<T>, until: Instant, era: u64) {
        let Some(local) = &self.local else { return };
        let (kept, mut changes) = (self.weighed(value), local.defer());
        let _flights = self.flights.lock();
        if self.group_of(name).load(SeqCst) <= era {
            changes.insert_until(name.into(), kept, until);
        }
    }

    fn group_of(&self, name: &[u8]) -> &AtomicU64 {
        &self.changed_in[self.hasher.hash_one(name) as usize % self.changed_in.len()]
    }

    fn weighed(&self, value: Value<T>) -> Kept<T> {
        let weight = value.as_deref().zip(self.weigher.as_ref()).map(|(value, weigh)| weigh(value));
        let bytes = weight.map_or(0, |heap| heap.saturating_add(ARC_HEADER + size_of::<T>()));
        Kept { value, bytes }
    }
}

/// Says whether `flight` was still the id's current one.
fn remove<T>(flights: &mut Flights<T>, name: &[u8], flight: &Arc<Flight<T>>) -> bool {
    let current = flights.get(name).is_some_and(|current| Arc::ptr_eq(current, flight));
    if current {
        flights.remove(name);
    }
    // A large batch would otherwise leave its table behind.
    if flights.is_empty() {
        flights.shrink_to(256);
    }
    current
}

impl<T: Send + Sync + 'static> Lead<T> {
    /// Hands `outcome` to the followers, and keeps its value locally until `keep_until`.
    pub(super) fn settle(mut self, outcome: Outcome<T>, keep_until: Option<Instant>) {
        match (&outcome, keep_until) {
            (Outcome::Value(value, _), Some(until)) => {
                self.memory.land(&self, value.clone(), until)
            }
            _ => self.memory.disown(&self.name, &self.flight),
        }
        self.flight.settle(outcome);
        self.settled = true;
    }

    /// A call that turns later readers away from this flight.
    pub(super) fn spoiler(&self) -> impl FnOnce() + Send + use<T> {
        let (memory, name, flight) = (self.memory.clone(), self.name.clone(), self.flight.clone());
        move || {
            memory.disown(&name, &flight);
            flight.spoil();
        }
    }
}

impl<T: Send + Sync + 'static> Deref for Lead<T> {
    type Target = Flight<T>;

    fn deref(&self) -> &Flight<T> {
        &self.flight
    }
}

impl<T: Send + Sync + 'static> Drop for Lead<T> {
    fn drop(&mut self) {
        if !self.settled {
            self.memory.disown(&self.name, &self.flight);
            self.flight.settle(Outcome::Abandoned);
        }
    }
}

#[test]
fn a_value_that_an_invalidation_overtook_is_not_kept() {
    let memory = Memory::new(Some(10), None);
    let until = Instant::now() + std::time::Duration::from_secs(600);
    memory.trust.set(until);
    let is_kept = |era| {
        memory.keep(b"7", Some(Arc::new(1)), until, era);
        memory.get(b"7", Instant::now()).is_some()
    };
    for invalidate in [Memory::forget_all, |memory: &Memory<u8>| memory.forget(b"7")] {
        let era = memory.era();
        invalidate(&memory);
        assert_eq!([era, memory.era()].map(is_kept), [false, true]);
    }
}
