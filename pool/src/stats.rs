use std::time::Duration;

/// A pool's state at one moment, and its totals since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Connections that are open: `idle` plus `in_use`.
    pub open: usize,
    /// Connections that nobody has borrowed, including those under a background check.
    pub idle: usize,
    /// Connections that are lent.
    pub in_use: usize,
    /// Connections that are being opened.
    pub opening: usize,
    /// Checkouts that are waiting for their turn.
    pub waiting: usize,
    /// Checkouts that have had to wait.
    pub waits: u64,
    /// The sum of the waits that have ended, however they ended.
    pub wait_time: Duration,
    /// Checkouts that gave up because the pool stayed full.
    pub timeouts: u64,
    /// Connections that have been opened.
    pub opened: u64,
    /// Dials that failed or timed out.
    pub dial_failures: u64,
    /// Connections that have been closed.
    pub discards: Discards,
}

/// How many connections a pool has closed, by reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Discards {
    /// [`Manager::is_reusable`](crate::Manager::is_reusable) said no.
    pub broken: u64,
    /// [`Manager::check`](crate::Manager::check) failed, timed out or was cancelled.
    pub failed_check: u64,
    /// Unused for `idle_timeout`.
    pub idle_timeout: u64,
    /// Past `max_lifetime`.
    pub max_lifetime: u64,
    /// More than `max_idle` were idle.
    pub max_idle: u64,
    /// The borrower called [`Pooled::discard`](crate::Pooled::discard).
    pub requested: u64,
    /// The pool was closed.
    pub closed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Discard {
    Broken,
    FailedCheck,
    IdleTimeout,
    MaxLifetime,
    MaxIdle,
    Requested,
    Closed,
}

impl Discards {
    pub(crate) fn count(&mut self, reason: Discard) {
        *match reason {
            Discard::Broken => &mut self.broken,
            Discard::FailedCheck => &mut self.failed_check,
            Discard::IdleTimeout => &mut self.idle_timeout,
            Discard::MaxLifetime => &mut self.max_lifetime,
            Discard::MaxIdle => &mut self.max_idle,
            Discard::Requested => &mut self.requested,
            Discard::Closed => &mut self.closed,
        } += 1;
    }
}
