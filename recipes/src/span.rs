//! Lengths of time as arguments of scripts.

use std::time::Duration;

/// A thousand years. Sums of a few such spans are exact as Lua numbers.
const LONGEST: u64 = 1000 * 365 * 24 * 60 * 60 * 1000;

/// Whole milliseconds, rounded up.
pub(crate) fn millis(span: Duration) -> u64 {
    u64::try_from(span.as_nanos().div_ceil(1_000_000)).map_or(LONGEST, |ms| ms.min(LONGEST))
}
