//! Arguments that several of these families share.

use std::time::Duration;

use respire_resp::{Arg, Command};

/// Servers read counts and times as signed 64-bit numbers.
const LARGEST: u64 = i64::MAX as u64;

/// An upper bound on a number of items. One too large for the server bounds nothing anyway.
pub(super) struct AtMost(pub(super) u64);

/// The same, where the server would refuse zero or take it for "no limit".
pub(super) struct Limit(pub(super) u64);

/// A span of time in milliseconds, rounded up, where zero means just that.
pub(super) struct Millis(pub(super) Duration);

/// Several words, so that [`Command::insert`] can place them in one pass.
pub(super) struct Words<F: Fn(&mut Command) -> &mut Command>(pub(super) F);

impl Arg for AtMost {
    fn write_arg(&self, command: &mut Command) {
        command.arg(self.0.min(LARGEST));
    }
}

impl Arg for Limit {
    fn write_arg(&self, command: &mut Command) {
        if self.0 == 0 {
            command.fail("a count or limit must be at least 1");
        }
        command.arg(AtMost(self.0));
    }
}

impl Arg for Millis {
    fn write_arg(&self, command: &mut Command) {
        command.arg(self.0.as_nanos().div_ceil(1_000_000).min(LARGEST.into()));
    }
}

impl<F: Fn(&mut Command) -> &mut Command> Arg for Words<F> {
    fn write_arg(&self, command: &mut Command) {
        self.0(command);
    }
}
