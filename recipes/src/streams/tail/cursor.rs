//! A tail's place in its stream, and what the stream's counters say that it has missed.

use respire::StreamId;

#[derive(Clone, Copy, Debug)]
pub(in crate::streams) struct Stats {
    pub(super) length: u64,
    pub(super) first_id: Option<StreamId>,
    pub(in crate::streams) last_generated_id: StreamId,
    /// Moved by XDEL, but not by trimming.
    pub(super) max_deleted_id: StreamId,
    /// How many entries were ever added. Redis 6.2 does not say.
    pub(super) added: Option<u64>,
}

pub(super) struct Gap {
    pub(super) lost: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    after: StreamId,
    /// How many entries were ever added up to `after`, if that is known.
    passed: Option<u64>,
    /// The stream's newest id when it was last looked at, if it existed.
    end: Option<StreamId>,
}

impl Cursor {
    /// The start of a stream that has yet to be created.
    const UNBORN: Self = Self { after: StreamId::MIN, passed: Some(0), end: None };

    /// After an id, or else at the end.
    pub(super) fn new(after: Option<StreamId>, stats: Option<Stats>) -> Self {
        let Some(stats) = stats else {
            let given = after.filter(|&after| after != StreamId::MIN);
            return given.map_or(Self::UNBORN, |after| Self { after, passed: None, end: None });
        };
        let end = stats.last_generated_id;
        let after = after.unwrap_or(end);
        Self { after, passed: stats.added.filter(|_| after == end), end: Some(end) }
    }

    pub(super) fn after(self) -> StreamId {
        self.after
    }

    pub(super) fn is_at_end(self) -> bool {
        self.end.is_none_or(|end| self.after >= end)
    }

    /// Moves past `count` entries up to `last`, which were read in one step with `stats`.
    pub(super) fn advance(
        &mut self,
        stats: Option<Stats>,
        count: u64,
        last: Option<StreamId>,
    ) -> Option<Gap> {
        let Some(stats) = stats else {
            self.end?;
            *self = Self::UNBORN;
            return Some(Gap { lost: None });
        };
        let end = stats.last_generated_id;
        let gap = if self.has_gone_back(stats) {
            (self.after, self.passed) = (self.after.min(end), None);
            Some(Gap { lost: None })
        } else {
            self.skip_removed(stats)
        };
        self.passed = self.passed.map(|passed| passed.saturating_add(count));
        self.after = last.unwrap_or(self.after.max(end));
        self.end = Some(end);
        if self.after == end {
            self.passed = stats.added;
        }
        gap
    }

    /// Whether this is another stream of the same name, or the copy on a replica that lagged.
    fn has_gone_back(self, stats: Stats) -> bool {
        self.end.is_some_and(|end| stats.last_generated_id < end.min(self.after))
            || self.passed.zip(stats.added).is_some_and(|(passed, added)| added < passed)
    }

    fn skip_removed(&mut self, stats: Stats) -> Option<Gap> {
        if self.after >= stats.last_generated_id {
            return None;
        }
        // Entries that were deleted ahead of us leave holes that cannot be counted.
        let holes =
            stats.first_id.is_some_and(|first| stats.max_deleted_id > first.max(self.after));
        let passed = self.passed.take();
        if stats.first_id.is_some_and(|first| first <= self.after) {
            self.passed = passed.filter(|_| !holes);
            return None;
        }
        let removed = stats.added.map(|added| added.saturating_sub(stats.length));
        self.passed = removed.filter(|_| !holes);
        match (passed, self.passed) {
            (Some(passed), Some(removed)) => {
                (removed > passed).then(|| Gap { lost: Some(removed - passed) })
            }
            // Nothing was removed but what we had read, and one entry further on.
            (Some(passed), None) if removed == Some(passed.saturating_add(1)) => None,
            _ if self.after == StreamId::MIN || removed == Some(0) => None,
            _ => Some(Gap { lost: None }),
        }
    }
}
