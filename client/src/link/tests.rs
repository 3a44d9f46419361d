//! Drives the queue, the ledger and the inbox against a model server, without I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::io::IoSlice;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use bytes::Bytes;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use respire_resp::{Command, Limits, Scanner, decode};

use super::Outcome;
use super::inbox::Inbox;
use super::ledger::Ledger;
use super::outbox::Outbox;
use super::queue::Queue;
use crate::deadline::Deadline;
use crate::{Error, ErrorKind};

const TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
enum Step {
    Submit { commands: usize, padding: usize, limit: Option<u64> },
    Cancel(usize),
    Write(usize),
    Read(usize),
    Sleep(u64),
}

fn step() -> impl Strategy<Value = Step> {
    let padding = prop_oneof![4 => 0..40_usize, 1 => Just(5_000), 1 => Just(20_000)];
    let size = || prop_oneof![1..60_usize, 1..50_000_usize];
    prop_oneof![
        3 => (1..4_usize, padding, prop::option::of(0..200_u64))
            .prop_map(|(commands, padding, limit)| Step::Submit { commands, padding, limit }),
        1 => any::<usize>().prop_map(Step::Cancel),
        3 => size().prop_map(Step::Write),
        3 => size().prop_map(Step::Read),
        1 => (0..60_u64).prop_map(Step::Sleep),
    ]
}

struct World {
    now: Instant,
    queue: Queue,
    ledger: Ledger,
    inbox: Inbox,
    next_id: u64,
    /// The ids of each waiting request's commands, by slot.
    waiting: BTreeMap<usize, Vec<u64>>,
    /// Commands that must never reach the server.
    withdrawn: BTreeSet<u64>,
    answered: usize,
    expired: usize,
    wire: Vec<u8>,
    received: Vec<u64>,
    replies: Vec<u8>,
}

impl World {
    fn new() -> Self {
        let now = Instant::now();
        Self {
            now,
            queue: Queue::default(),
            ledger: Ledger::new(now, TIMEOUT),
            inbox: Inbox::new(Limits::default(), 8 * 1024),
            next_id: 0,
            waiting: BTreeMap::new(),
            withdrawn: BTreeSet::new(),
            answered: 0,
            expired: 0,
            wire: Vec::new(),
            received: Vec::new(),
            replies: Vec::new(),
        }
    }

    fn apply(&mut self, step: &Step) {
        match *step {
            Step::Submit { commands, padding, limit } => self.submit(commands, padding, limit),
            Step::Cancel(pick) => self.cancel(pick),
            Step::Write(most) => self.write(most),
            Step::Read(most) => self.read(most),
            Step::Sleep(millis) => {
                self.now += Duration::from_millis(millis);
                self.ledger.expire(self.now);
            }
        }
        self.collect();
    }

    fn submit(&mut self, commands: usize, padding: usize, limit: Option<u64>) {
        let ids: Vec<_> = (self.next_id..).take(commands).collect();
        self.next_id += commands as u64;
        let mut batch = Outbox::default();
        for id in &ids {
            batch.push(Command::new(*id).arg(Bytes::from(vec![b'x'; padding])));
        }
        let deadline = Deadline::new(self.now, limit.map(Duration::from_millis), TIMEOUT);
        let write = |outbox: &mut Outbox| outbox.append(batch);
        let slot = self.queue.submit(write, commands, self.now, deadline, Waker::noop().clone());
        assert!(self.waiting.insert(slot, ids).is_none());
    }

    fn cancel(&mut self, pick: usize) {
        let Some(&slot) = self.waiting.keys().nth(pick % self.waiting.len().max(1)) else { return };
        let ids = self.waiting.remove(&slot).unwrap();
        self.queue.release(slot);
        // With no command half written, a request has begun only if the server has part of it.
        if self.wire.is_empty() && !self.received.contains(&ids[0]) {
            self.withdrawn.extend(ids);
        }
    }

    fn write(&mut self, most: usize) {
        self.ledger.admit(&mut self.queue, self.now);
        let mut slices = [IoSlice::new(&[]); 3];
        let slices = self.ledger.unwritten(&mut slices, self.now);
        let mut bytes = slices.iter().map(|slice| &**slice).collect::<Vec<_>>().concat();
        bytes.truncate(most);
        if !bytes.is_empty() {
            self.ledger.wrote(bytes.len(), self.now);
        }
        self.wire.extend(bytes);
        while let Some(extent) = Scanner::new(Limits::default()).scan(&self.wire).unwrap() {
            let (id, padding): (u64, String) = decode(&self.wire[..extent.len]).unwrap();
            self.wire.drain(..extent.len);
            assert!(self.received.last().is_none_or(|last| *last < id), "out of order");
            self.received.push(id);
            let length = padding.len();
            self.replies.extend(
                format!(">1\r\n+push\r\n*2\r\n:{id}\r\n${length}\r\n{padding}\r\n").bytes(),
            );
        }
    }

    fn read(&mut self, most: usize) {
        let room = self.inbox.room();
        let count = most.min(self.replies.len()).min(room.capacity() - room.len());
        room.extend_from_slice(&self.replies[..count]);
        self.replies.drain(..count);
        self.inbox.drain(|reply| self.ledger.replied(reply, self.now).unwrap(), |_| {}).unwrap();
    }

    fn collect(&mut self) {
        self.ledger.settle(&mut self.queue, &mut Vec::new());
        self.waiting.retain(|slot, ids| {
            let Poll::Ready(outcome) = self.queue.collect(*slot, Waker::noop()) else {
                return true;
            };
            let (replies, whole) = match outcome {
                Outcome::One(reply) => (vec![reply], true),
                Outcome::Many(replies) => (replies.to_vec(), true),
                Outcome::Failed(failure) => {
                    self.expired += 1;
                    self.withdrawn.extend(ids.iter().filter(|_| !failure.sent));
                    (failure.replies, false)
                }
            };
            let got: Vec<_> =
                replies.iter().map(|reply| decode::<(u64, ())>(reply).unwrap().0).collect();
            assert_eq!(got, ids[..if whole { ids.len() } else { got.len() }]);
            self.answered += usize::from(whole);
            false
        });
        assert!(!self.received.iter().any(|id| self.withdrawn.contains(id)), "sent after all");
    }

    fn run_dry(&mut self) {
        for _ in 0..5_000 {
            if self.queue.in_flight() == 0 {
                return;
            }
            self.apply(&Step::Write(usize::MAX));
            self.apply(&Step::Read(usize::MAX));
        }
        panic!("the link never became idle");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn each_reply_reaches_its_caller_and_nothing_withdrawn_is_sent(
        steps in prop::collection::vec(step(), 0..80),
        cut: bool,
    ) {
        let mut world = World::new();
        steps.iter().for_each(|step| world.apply(step));
        if cut {
            world.ledger.admit(&mut world.queue, world.now);
            world.ledger.fail_all(&Error::new(ErrorKind::Connection, "cut"));
            world.collect();
        } else {
            world.run_dry();
            prop_assert!(world.wire.is_empty());
        }
        prop_assert!(world.waiting.is_empty());
        prop_assert_eq!(world.queue.uncollected, 0);
    }
}

#[test]
fn a_request_whose_bytes_move_outlives_a_soft_deadline_and_not_a_hard_one() {
    for (limit, answered) in [(None, 1), (Some(100), 0)] {
        let mut world = World::new();
        world.submit(1, 20_000, limit);
        while world.received.is_empty() {
            world.apply(&Step::Write(1_000));
            world.apply(&Step::Sleep(30));
        }
        world.run_dry();
        assert_eq!((world.answered, world.expired), (answered, 1 - answered));
    }
}

#[test]
fn writing_later_requests_is_not_progress() {
    let mut world = World::new();
    let start = world.now;
    for _ in 0..5 {
        world.submit(1, 0, None);
        world.apply(&Step::Write(usize::MAX));
        world.apply(&Step::Sleep(10));
    }
    assert_eq!(world.ledger.stalls_at(), Some(start + TIMEOUT));
}
