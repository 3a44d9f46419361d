//! An entry as Redis holds it. docs/caching.md describes the format.

use std::time::Duration;

use bytes::Buf;
use respire::{Bytes, Command};

use super::settings::{Settings, millis};

/// What was found under a key.
#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    /// Tells this entry from the one that replaces it.
    pub(super) stamp: u64,
    /// It stays fresh for at least this many milliseconds, or has been stale for as many.
    pub(super) fresh_for: i64,
    /// `None` for a row that is absent.
    pub(super) payload: Option<Bytes>,
}

impl Entry {
    /// The entry in `text`, if that shows it to be fresh without the server's clock.
    ///
    /// `ttl` is the key's, from just *before* `text` was read. If the key was written in between,
    /// the entry is younger than the question, and its own span is the bound.
    pub(super) fn if_fresh(mut text: Bytes, ttl: Option<Duration>) -> Option<Self> {
        let (is_value, mut rest) = match text.strip_prefix(b"v1 value ") {
            Some(rest) => (true, rest),
            None => (false, text.strip_prefix(b"v1 absent ")?),
        };
        let stamp = take_number(&mut rest, b' ')?;
        let fresh = take_number(&mut rest, b' ').filter(|fresh| *fresh > 0)?;
        let stale = take_number(&mut rest, b'\n')?.checked_sub(fresh)?;
        let payload = is_value.then_some(text.len() - rest.len()).map(|start| {
            text.advance(start);
            text
        });
        let left = match ttl {
            Some(ttl) => ttl.as_millis().checked_sub(stale.into()).filter(|left| *left > 0)?,
            // The key would be gone otherwise.
            None if stale == 0 => 0,
            None => return None,
        };
        Some(Self { stamp, fresh_for: left.min(fresh.into()).try_into().ok()?, payload })
    }
}

/// Takes up to 13 digits, and the `end` behind them.
fn take_number(text: &mut &[u8], end: u8) -> Option<u64> {
    let len = text.iter().take(13).take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = text.split_at(len);
    *text = rest.strip_prefix(&[end]).filter(|_| len > 0)?;
    Some(digits.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0')))
}

/// Something to put under a key.
#[derive(Clone, Default)]
pub(super) struct Record {
    kind: &'static str,
    fresh_for: Duration,
    kept_for: Duration,
    payload: Bytes,
}

impl Record {
    /// `None` for a row that is absent.
    pub(super) fn entry(payload: Option<Vec<u8>>, settings: &Settings) -> Self {
        let (kind, ttl, stale_for) = match payload {
            Some(_) => ("value", settings.ttl, settings.stale_for()),
            None => ("absent", settings.absent_ttl.min(settings.ttl), Duration::ZERO),
        };
        Self::new(kind, settings.jittered(ttl), stale_for, payload.unwrap_or_default().into())
    }

    /// What an invalidation leaves behind, which is nothing unless there is a hold-off.
    pub(super) fn invalidation(settings: &Settings) -> Self {
        Self::new("hold", settings.hold_off, Duration::ZERO, Bytes::new())
    }

    fn new(kind: &'static str, fresh_for: Duration, stale_for: Duration, payload: Bytes) -> Self {
        if fresh_for.is_zero() {
            return Self::default();
        }
        Self { kind, fresh_for, kept_for: fresh_for + stale_for, payload }
    }

    /// How long it may be served, if there is anything to store.
    pub(super) fn fresh_for(&self) -> Option<Duration> {
        Some(self.fresh_for).filter(|time| !time.is_zero())
    }

    pub(super) fn append_to(self, command: &mut Command) -> &mut Command {
        let Self { kind, fresh_for, kept_for, payload } = self;
        command.arg(kind).arg(millis(fresh_for)).arg(millis(kept_for)).arg(payload)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fresh_for(text: &'static str, ttl: Option<u64>) -> Option<i64> {
        Entry::if_fresh(text.into(), ttl.map(Duration::from_millis)).map(|entry| entry.fresh_for)
    }

    #[test]
    fn the_time_left_is_never_overstated() {
        let text = "v1 value 1800000000000 100 150\n7";
        let left = [Some(9000), Some(120), Some(51), Some(50), Some(0), None];
        let expected = [Some(100), Some(70), Some(1), None, None, None];
        assert_eq!(left.map(|ttl| fresh_for(text, ttl)), expected);
        assert_eq!(fresh_for("v1 absent 1800000000000 100 100\n", None), Some(0));
    }

    #[test]
    fn all_else_is_left_to_the_script() {
        for text in [
            "",
            "v1 value 1800000000000 0 150\n7",
            "v1 value 1800000000000 9 8\n7",
            "v1 value 1800000000000 9 9 9\n7",
            "v1 value 1800000000000 9 9",
            "v2 value 1800000000000 9 9\n7",
            "v1 hold 1800000000000 9 9\n",
            "v1 lease 1800000000000 - 1 1\nv1 value 1800000000000 9 9\n7",
        ] {
            assert_eq!([None, Some(9000)].map(|ttl| fresh_for(text, ttl)), [None; 2], "{text}");
        }
    }
}
