//! Arguments that several of these commands share.

use std::time::Duration;

use crate::deadline::FOREVER;

pub(super) fn on_off(on: bool) -> &'static str {
    if on { "ON" } else { "OFF" }
}

pub(super) fn yes_no(yes: bool) -> &'static str {
    if yes { "YES" } else { "NO" }
}

/// Rounded up, and capped so that the server can add it to its clock.
pub(super) fn whole_millis(time: Duration) -> u128 {
    time.min(FOREVER).as_nanos().div_ceil(1_000_000)
}

pub(super) fn whole_seconds(time: Duration) -> u128 {
    whole_millis(time).div_ceil(1000)
}
