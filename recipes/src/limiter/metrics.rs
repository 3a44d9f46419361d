//! A limiter's decisions, through the `metrics` crate.

use metrics::{Counter, counter};
use respire::Result;

use super::{Decision, RateLimiter};

#[derive(Clone, Debug)]
pub(super) struct Outcomes {
    allowed: Counter,
    refused: Counter,
    failed: Counter,
}

impl RateLimiter {
    /// Counts its checks, a layer's too, in `respire_limiter_decisions_total`. The labels are
    /// `limiter`, which is its name, and `outcome`: `allowed`, `refused`, or `failed` if Redis gave
    /// no decision.
    ///
    /// Install the [`metrics`] recorder first.
    pub fn record_metrics(self) -> Self {
        let counter = |outcome: &'static str| {
            let name = String::from_utf8_lossy(self.name.bytes().unwrap_or_default()).into_owned();
            counter!("respire_limiter_decisions_total", "limiter" => name, "outcome" => outcome)
        };
        let [allowed, refused, failed] = ["allowed", "refused", "failed"].map(counter);
        Self { outcomes: Some(Outcomes { allowed, refused, failed }), ..self }
    }
}

impl Outcomes {
    pub(super) fn count(&self, decision: &Result<Decision>) {
        match decision {
            Ok(decision) if decision.allowed() => self.allowed.increment(1),
            Ok(_) => self.refused.increment(1),
            Err(_) => self.failed.increment(1),
        }
    }
}
