//! When to wake callers and when to write: the two choices that decide how many commands share a
//! system call, and whether the server has work while the callers run.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Duration;

/// How often one write is put off for callers that have been woken and have yet to run.
const MOST_HOLDS: u8 = 4;
/// A group this short is over before an idle worker can steal from it, which would spread the
/// link's state over two cores. A shorter one would not pay for its write.
const SMALLEST_GROUP: usize = 16;
/// Larger groups save no more system calls than they cost in waiting.
const LARGEST_GROUP: usize = 96;
/// If coming round again takes longer, the runtime is busy, and pacing would only add waiting.
const BUSY: Duration = Duration::from_micros(500);

#[derive(Default)]
pub(super) struct Pace {
    /// Callers whose replies have arrived, and who have not been woken yet.
    pub(super) wakers: VecDeque<Waker>,
    holds: u8,
}

impl Pace {
    /// Whether callers that were woken are still to run. They are likely to send more, and one
    /// write is much cheaper than many. A lone caller has its reply before it sends, so it never
    /// waits.
    pub(super) fn expects_more(&self, uncollected: usize) -> bool {
        uncollected > self.wakers.len() && self.holds < MOST_HOLDS
    }

    /// Notes whether this turn puts off its write.
    pub(super) fn note(&mut self, hold: bool) {
        self.holds = if hold { self.holds + 1 } else { 0 };
    }

    pub(super) fn is_holding(&self) -> bool {
        self.holds > 0
    }

    /// Wakes the next group of callers. Were all woken at once, the server would stand idle until
    /// the last had run; this way it works on one group's commands while the next group runs.
    pub(super) fn wake(&mut self, in_flight: usize, since_last_turn: Duration) {
        let waiting = self.wakers.len();
        let group = ((waiting + in_flight) / 4).clamp(SMALLEST_GROUP, LARGEST_GROUP);
        let count =
            if since_last_turn > BUSY || waiting < group + group / 2 { waiting } else { group };
        self.wakers.drain(..count).for_each(Waker::wake);
    }
}

#[test]
fn a_write_is_put_off_four_times_at_most() {
    let mut pace = Pace::default();
    let holds = [(); 5].map(|()| {
        let hold = pace.expects_more(1);
        pace.note(hold);
        hold
    });
    assert_eq!(holds, [true, true, true, true, false]);
}
