//! The oldest version of a value that a reader may still see.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::Stopwatch;

/// Enough to reach back beyond every allowed staleness.
const KEPT: usize = 64;

/// The latest versions that were announced, and since when.
#[derive(Default)]
pub(super) struct Floor(Mutex<VecDeque<(Stopwatch, u64)>>);

impl Floor {
    pub(super) fn raise(&self, version: u64) {
        let mut versions = self.0.lock();
        versions.push_front((Stopwatch::start(), version));
        versions.truncate(KEPT);
    }

    /// The latest version that was announced at least `age` ago.
    pub(super) fn as_of(&self, age: Duration) -> u64 {
        let versions = self.0.lock();
        let old = versions.iter().find(|(since, _)| since.running_time() >= age);
        old.map_or(0, |(_, version)| *version)
    }
}
