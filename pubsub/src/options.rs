//! Settings.

use std::time::Duration;

use respire_resp::Limits;

const SHORTEST: Duration = Duration::from_millis(1);
const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The settings of a [`Hub`](crate::Hub). Times are kept between a millisecond and a year.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Options {
    pub(crate) timeout: Duration,
    pub(crate) connect_timeout: Duration,
    pub(crate) heartbeat: Duration,
    pub(crate) buffer: usize,
    pub(crate) limits: Limits,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(3),
            connect_timeout: Duration::from_secs(3),
            heartbeat: Duration::from_secs(5),
            buffer: 16 << 20,
            limits: Limits::default(),
        }
    }
}

impl Options {
    /// How long a call to subscribe may wait, and a server may stay silent while it owes an answer.
    /// The default is 3 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.clamp(SHORTEST, LONGEST), ..self }
    }

    /// How long one attempt to connect may take. The default is 3 s.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout: connect_timeout.clamp(SHORTEST, LONGEST), ..self }
    }

    /// How long a connection may be quiet before it is pinged. The default is 5 s.
    pub fn heartbeat(self, heartbeat: Duration) -> Self {
        Self { heartbeat: heartbeat.clamp(SHORTEST, LONGEST), ..self }
    }

    /// How many bytes of unread messages each subscription holds. The default is 16 MiB. See
    /// [`Handle::set_buffer`](crate::Handle::set_buffer).
    pub fn buffer(self, bytes: usize) -> Self {
        Self { buffer: bytes, ..self }
    }

    /// The limits on what a server may send.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }
}

#[test]
fn times_are_kept_between_a_millisecond_and_a_year() {
    let (least, most) = (Duration::from_millis(1), Duration::from_secs(365 * 24 * 60 * 60));
    let step = Duration::from_nanos(1);
    for (given, kept) in [
        (least - step, least),
        (least + step, least + step),
        (most - step, most - step),
        (most + step, most),
    ] {
        let options = Options::default().timeout(given).connect_timeout(given).heartbeat(given);
        assert_eq!([options.timeout, options.connect_timeout, options.heartbeat], [kept; 3]);
    }
}
