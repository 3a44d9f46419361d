//! The replies in memory and the loads in flight. One lock orders every change to either, so an
//! invalidation finds a read as a load or as an entry, and never between the two.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Instant;

use foldhash::quality::RandomState;
use parking_lot::Mutex;
use respire::Bytes;
use respire::tracking::Invalidation;
use tokio::sync::watch;

use super::index::{BYTES_PER_KEY, Id, Index, KeyHash, Serial};
use crate::LocalCache;

/// The id's counts, and what the allocator adds to the list of keys and to a reply that is shared.
const BYTES_PER_ENTRY: usize = 80;

pub(super) struct Store {
    pub(super) entries: LocalCache<Id, Entry>,
    books: Arc<Mutex<Books>>,
    hasher: RandomState,
    max_bytes: usize,
}

pub(super) struct Entry {
    pub(super) reply: Bytes,
    keys: Box<[KeyHash]>,
    serial: Serial,
}

#[derive(Default)]
struct Books {
    index: Index,
    /// Only the loads that no invalidation has overtaken.
    loads: BTreeMap<Id, (Serial, watch::Receiver<Progress>)>,
    last_serial: Serial,
}

#[derive(Clone)]
pub(super) enum Progress {
    Loading,
    Loaded(Bytes),
    /// The read cannot be tracked now, so each reader makes its own call.
    Untracked,
}

/// What a reader who missed is to do.
pub(super) enum Role<'s> {
    /// The reply has been stored since.
    Take(Bytes),
    /// The channel closes if the loader is cancelled.
    Wait(watch::Receiver<Progress>),
    Load(Load<'s>),
}

impl Store {
    pub(super) fn new(max_bytes: usize, max_entries: Option<usize>) -> Self {
        let books = Arc::new(Mutex::new(Books::default()));
        let weigh = |id: &Id, entry: &Entry| {
            id.len() + entry.reply.len() + entry.keys.len() * BYTES_PER_KEY + BYTES_PER_ENTRY
        };
        let entries = LocalCache::builder()
            .max_bytes(max_bytes, weigh)
            .max_entries(max_entries.unwrap_or(usize::MAX))
            .on_evict({
                let books = books.clone();
                move |_, _, entry: &Entry, _| books.lock().index.remove(&entry.keys, entry.serial)
            })
            .build();
        Self { entries, books, hasher: RandomState::default(), max_bytes }
    }

    pub(super) fn role<'k>(&self, id: &Id, keys: impl Iterator<Item = &'k [u8]>) -> Role<'_> {
        let keys: Box<[_]> = keys.map(|key| self.hasher.hash_one(key)).collect();
        let mut books = self.books.lock();
        if let Some((_, progress)) = books.loads.get(id) {
            return Role::Wait(progress.clone());
        }
        if let Some(reply) = self.entries.peek_with(&**id, |entry| entry.reply.clone()) {
            return Role::Take(reply);
        }
        books.last_serial += 1;
        let serial = books.last_serial;
        let (progress, waiters) = watch::channel(Progress::Loading);
        books.loads.insert(id.clone(), (serial, waiters));
        books.index.add(&keys, serial, id);
        Role::Load(Load { store: self, id: id.clone(), keys: Some(keys), serial, progress })
    }

    pub(super) fn invalidate(&self, invalidation: Invalidation<'_>) {
        // The eviction callback takes the lock, so this is dropped after the guard.
        let mut entries = self.entries.defer();
        let mut books = self.books.lock();
        let Invalidation::Key(key) = invalidation else {
            books.index = Index::default();
            books.loads.clear();
            return entries.clear();
        };
        let key = self.hasher.hash_one(key);
        while let Some((serial, id)) = books.index.pop(key) {
            if !books.end_load(&id, serial) {
                entries.remove_if(&*id, |entry| entry.serial == serial);
            }
        }
    }
}

impl Books {
    /// Returns whether the load was still current.
    fn end_load(&mut self, id: &Id, serial: Serial) -> bool {
        self.loads.get(id).is_some_and(|load| load.0 == serial) && self.loads.remove(id).is_some()
    }
}

/// One reader's turn to load. If it is dropped unfinished, a waiter takes over.
pub(super) struct Load<'s> {
    store: &'s Store,
    id: Id,
    /// `None` once they are an entry's.
    keys: Option<Box<[KeyHash]>>,
    serial: Serial,
    progress: watch::Sender<Progress>,
}

impl Load<'_> {
    /// Stores the reply unless it was invalidated on its way. Those who waited get it either way:
    /// they asked before the invalidation came.
    pub(super) fn finish(mut self, reply: &Bytes, expires: Instant) {
        if reply.len() < self.store.max_bytes {
            // A copy, or a small reply would keep the connection's whole buffer alive.
            let reply = Bytes::copy_from_slice(reply);
            let mut entries = self.store.entries.defer();
            let mut books = self.store.books.lock();
            if let Some(keys) = self.keys.take_if(|_| books.end_load(&self.id, self.serial)) {
                let entry = Entry { reply, keys, serial: self.serial };
                entries.insert_until(self.id.clone(), entry, expires);
            }
        }
        self.announce(Progress::Loaded(reply.clone()));
    }

    pub(super) fn give_up(self) {
        self.announce(Progress::Untracked);
    }

    fn announce(mut self, progress: Progress) {
        self.withdraw();
        self.progress.send_replace(progress);
    }

    fn withdraw(&mut self) {
        if let Some(keys) = self.keys.take() {
            let mut books = self.store.books.lock();
            books.end_load(&self.id, self.serial);
            books.index.remove(&keys, self.serial);
        }
    }
}

impl Drop for Load<'_> {
    fn drop(&mut self) {
        self.withdraw();
    }
}
