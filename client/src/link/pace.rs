//! When to wake callers and when to write: the two choices that decide how many commands share a
//! system call, and whether the server has work while the callers run.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};

/// How often one write is put off for callers that have been woken and have yet to run.
const MOST_HOLDS: u8 = 4;
/// Larger groups save no more system calls than they cost in waiting.
const LARGEST_GROUP: usize = 96;
/// If coming round again takes longer, the runtime is busy, and pacing would only add waiting.
const BUSY: Duration = Duration::from_micros(500);

pub(super) struct Pace {
    /// Callers whose replies have arrived, and who have not been woken yet.
    pub(super) wakers: VecDeque<Waker>,
    holds: u8,
    smallest_group: usize,
}

impl Pace {
    pub(super) fn new() -> Self {
        // On many threads, a short group is over before an idle worker can steal from it and
        // spread the link's state over two cores. On one thread, there is only the write to save.
        let smallest_group = match Handle::current().runtime_flavor() {
            RuntimeFlavor::CurrentThread => 48,
            _ => 16,
        };
        Self { wakers: VecDeque::new(), holds: 0, smallest_group }
    }

    /// Whether callers that were woken are still to run. They are likely to send more, and one
    /// write is much cheaper than many. A lone caller has its reply before it sends, so it never
    /// waits.
    pub(super) fn expects_more(&self, uncollected: usize) -> bool {
        uncollected > self.wakers.len() && self.holds < MOST_HOLDS
    }

    /// Notes whether this turn puts off its write, and returns how many in a row have.
    pub(super) fn note(&mut self, hold: bool) -> u8 {
        self.holds = if hold { self.holds + 1 } else { 0 };
        self.holds
    }

    pub(super) fn is_holding(&self) -> bool {
        self.holds > 0
    }

    /// Wakes the next group of callers. Were all woken at once, the server would stand idle until
    /// the last had run; this way it works on one group's commands while the next group runs.
    pub(super) fn wake(&mut self, in_flight: usize, since_last_turn: Duration) {
        let waiting = self.wakers.len();
        let group = ((waiting + in_flight) / 4).clamp(self.smallest_group, LARGEST_GROUP);
        let count =
            if since_last_turn > BUSY || waiting < group + group / 2 { waiting } else { group };
        self.wakers.drain(..count).for_each(Waker::wake);
    }
}
