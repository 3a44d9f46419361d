//! How long a command may keep its connection waiting.

use std::time::Duration;

use respire_resp::Command;

use super::keys::number;
use crate::deadline::FOREVER;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Block {
    Never,
    SecondsFirst,
    SecondsLast,
    MillisLast,
    /// Only with a `BLOCK milliseconds` option, which comes before `STREAMS`.
    StreamOption,
    /// For a time that cannot be read from the arguments.
    Unknown,
}

impl Block {
    /// `None` if the command does not block. A time that the server will refuse counts as zero.
    #[inline]
    pub(crate) fn time(self, command: &Command) -> Option<Duration> {
        if self == Self::Never { None } else { self.read_time(command) }
    }

    fn read_time(self, command: &Command) -> Option<Duration> {
        let (argument, per_second) = match self {
            Self::Never => return None,
            Self::Unknown => return Some(Duration::ZERO),
            Self::SecondsFirst => (command.get(1), 1.0),
            Self::SecondsLast => (command.iter().last(), 1.0),
            Self::MillisLast => (command.iter().last(), 1000.0),
            Self::StreamOption => (Some(block_option(command)?), 1000.0),
        };
        Some(match number::<f64>(argument).map(|time| time / per_second) {
            Some(seconds) if seconds == 0.0 || seconds > FOREVER.as_secs_f64() => FOREVER,
            seconds => {
                seconds.and_then(|s| Duration::try_from_secs_f64(s).ok()).unwrap_or_default()
            }
        })
    }
}

fn block_option(command: &Command) -> Option<&[u8]> {
    let mut arguments = command.iter().skip(1);
    let mut time = None;
    while let Some(word) = arguments.next().filter(|word| !word.eq_ignore_ascii_case(b"STREAMS")) {
        if word.eq_ignore_ascii_case(b"GROUP") {
            // A group or a consumer may be called "block".
            arguments.nth(1);
        } else if word.eq_ignore_ascii_case(b"BLOCK") {
            time = arguments.next();
        }
    }
    time
}
