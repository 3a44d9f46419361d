//! Tells a late call from a machine that did not run us.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::report;

const TICK: Duration = Duration::from_millis(10);
/// A tick that is less late than this is on time.
const NOISE: Duration = Duration::from_millis(10);

/// The last tick, and the sum of all lag before it.
static LAG: Mutex<(Option<Instant>, Duration)> = Mutex::new((None, Duration::ZERO));

pub(crate) async fn measure_lag() {
    loop {
        {
            let (last, total) = &mut *LAG.lock();
            report::peak("all", "scheduler lag", lag_since(*last));
            *total += lag_since(*last);
            *last = Some(Instant::now());
        }
        tokio::time::sleep(TICK).await;
    }
}

fn lag_since(tick: Option<Instant>) -> Duration {
    tick.map_or(Duration::ZERO, |tick| tick.elapsed().saturating_sub(TICK + NOISE))
}

fn total_lag() -> Duration {
    let (last, total) = *LAG.lock();
    total + lag_since(last)
}

#[derive(Clone, Copy)]
pub(crate) struct Stopwatch {
    pub(crate) start: Instant,
    lag: Duration,
}

impl Stopwatch {
    pub(crate) fn start() -> Self {
        Self { start: Instant::now(), lag: total_lag() }
    }

    /// The time since the start, less that for which the runtime was kept waiting.
    pub(crate) fn running_time(&self) -> Duration {
        self.start.elapsed().saturating_sub(total_lag().saturating_sub(self.lag))
    }
}
