//! What each writer was told, against what the servers hold.
//!
//! A write appends its id to the list of its tag and round. That list is audited, and deleted, a
//! whole round later, when even an abandoned write has arrived.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use respire::Result;

use crate::deployment::Deployment;
use crate::faults::Fault;
use crate::report;
use crate::site::TAGS;

#[derive(Default)]
pub(crate) struct Ledger(Mutex<Books>);

#[derive(Default)]
struct Books {
    round: u64,
    next_id: u64,
    entries: BTreeMap<u64, Entry>,
}

#[derive(Debug)]
struct Entry {
    kind: &'static str,
    list: String,
    round: u64,
    told: Told,
    /// The fault that replaced a primary which has it in its own file.
    deposed_by: Option<Fault>,
}

#[derive(Debug)]
pub(crate) enum Told {
    /// With the list's new length, if the reply has it.
    Done(Option<u64>),
    NotDone(#[expect(dead_code, reason = "shown in a violation")] String),
    Unknown,
}

impl Told {
    /// The outcome of a call that gives the list's length.
    pub(crate) fn of(result: Result<u64>) -> Self {
        match result {
            Ok(length) => Self::Done(Some(length)),
            Err(error) if error.may_have_run() => Self::Unknown,
            Err(error) => Self::NotDone(error.to_string()),
        }
    }
}

pub(crate) struct Write {
    id: u64,
    pub(crate) list: String,
    pub(crate) item: String,
}

/// The id in an item of a list.
pub(crate) fn id_of(item: &[u8]) -> Option<u64> {
    str::from_utf8(item.strip_prefix(b"write-")?).ok()?.parse().ok()
}

fn list(tag: &str, round: u64) -> String {
    format!("{{{tag}}}:writes:{round}")
}

impl Ledger {
    /// Enters a write, whose outcome stays unknown if it is cancelled.
    pub(crate) fn begin(&self, kind: &'static str, tag: &str) -> Write {
        let mut books = self.0.lock();
        books.next_id += 1;
        let (id, round) = (books.next_id, books.round);
        let list = list(tag, round);
        let entry =
            Entry { kind, list: list.clone(), round, told: Told::Unknown, deposed_by: None };
        books.entries.insert(id, entry);
        Write { id, list, item: format!("write-{id}") }
    }

    /// Enters the outcome, and says whether the write was acknowledged.
    pub(crate) fn end(&self, write: &Write, told: Told) -> bool {
        let is_done = matches!(told, Told::Done(_));
        if let Some(entry) = self.0.lock().entries.get_mut(&write.id) {
            entry.told = told;
        }
        is_done
    }

    pub(crate) fn ran_on_deposed(&self, ids: Vec<u64>, fault: Fault) {
        let mut books = self.0.lock();
        for id in ids {
            books.entries.entry(id).and_modify(|entry| entry.deposed_by = Some(fault));
        }
    }

    /// Begins a round, and audits the one before the last.
    pub(crate) fn next_round(&self, deployment: &Deployment) {
        let mut books = self.0.lock();
        books.round += 1;
        let Some(round) = books.round.checked_sub(2) else { return };
        let entries = std::mem::take(&mut books.entries).into_iter();
        let due;
        (due, books.entries) = entries.partition(|(_, entry)| entry.round == round);
        drop(books);
        audit(deployment, round, due);
    }

    pub(crate) fn audit_all(&self, deployment: &Deployment) {
        self.next_round(deployment);
        self.next_round(deployment);
    }
}

fn audit(deployment: &Deployment, round: u64, entries: BTreeMap<u64, Entry>) {
    let site = deployment.name();
    let mut places: HashMap<u64, Vec<u64>> = HashMap::new();
    for list in TAGS.map(|tag| list(tag, round)) {
        let mut admin = deployment.primary_of(&list).admin();
        for (item, place) in admin.call(["LRANGE", &list, "0", "-1"]).list().iter().zip(1..) {
            match id_of(item.bytes()).filter(|id| entries.get(id).is_some_and(|e| e.list == list)) {
                Some(id) => places.entry(id).or_default().push(place),
                None => report::violation(site, "stray write", format_args!("{item:?} in {list}")),
            }
        }
        admin.call(["DEL", &list]);
    }
    for (id, entry) in entries {
        let places = places.remove(&id).unwrap_or_default();
        // A move's item is in the file from the push before it.
        let ran_unseen = entry.deposed_by.is_some() && entry.kind != "BLMOVE";
        let verdict = match (&entry.told, &places[..]) {
            (_, [_, _, ..]) => Err("repeated write"),
            (Told::Done(Some(told)), [place]) if told != place => Err("wrong reply"),
            (Told::Done(_), [_]) => Ok("acknowledged, present"),
            (Told::Done(_), []) => match entry.deposed_by {
                Some(Fault::FailOver) => Ok("acknowledged, lost at an orderly failover"),
                Some(_) => Ok("acknowledged, lost with a failed primary"),
                None => Err("lost write"),
            },
            (Told::NotDone(_), []) if !ran_unseen => Ok("said not to have run, absent"),
            (Told::NotDone(_), _) => Err("denied write"),
            (Told::Unknown, []) => Ok("unknown or cancelled, absent"),
            (Told::Unknown, [_]) => Ok("unknown or cancelled, present"),
        };
        match verdict {
            Ok(outcome) => report::count(site, format_args!("writes: {outcome}")),
            Err(check) => report::violation(site, check, format_args!("{entry:?} at {places:?}")),
        }
    }
}
