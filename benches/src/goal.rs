//! The speed goals, and whether a run meets them.

use crate::meter::Sample;
use crate::rows::{RAW, RESPIRE};

/// A figure of a [`Sample`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// Thousands of operations a second.
    Rate,
    /// CPU nanoseconds for each operation.
    Cpu,
    /// Median microseconds.
    P50,
    /// Microseconds at the 99th percentile.
    P99,
    /// Allocations for each operation.
    Allocations,
    /// KiB of heap at most.
    Peak,
    /// KiB of heap at rest.
    Kept,
}

/// What respire's figure is held against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Against {
    /// The best peer on that figure.
    Best,
    /// One contestant.
    Named(&'static str),
    /// Nobody: the bound is the figure itself.
    Nobody,
}

/// A rate must be at least, and any other figure at most, this multiple of another's.
#[derive(Clone, Copy, Debug)]
pub struct Goal(pub Metric, pub Against, pub f64);

impl Metric {
    /// The figure, in its unit.
    pub fn of(self, sample: &Sample) -> f64 {
        match self {
            Self::Rate => sample.rate / 1000.0,
            Self::Cpu => sample.cpu,
            Self::P50 => sample.p50,
            Self::P99 => sample.p99,
            Self::Allocations => sample.allocations,
            Self::Peak => sample.peak,
            Self::Kept => sample.kept,
        }
    }

    /// Its name and unit.
    pub fn label(self) -> &'static str {
        match self {
            Self::Rate => "k/s",
            Self::Cpu => "CPU ns",
            Self::P50 => "p50 µs",
            Self::P99 => "p99 µs",
            Self::Allocations => "allocations",
            Self::Peak => "peak KiB",
            Self::Kept => "idle KiB",
        }
    }

    /// Whether it comes from the round that counts memory.
    pub fn is_counted(self) -> bool {
        matches!(self, Self::Allocations | Self::Peak | Self::Kept)
    }
}

impl Goal {
    /// How respire stands, given each contestant's median. `None` if someone needed did not run.
    pub fn verdict(self, medians: &[(&str, f64)]) -> Option<String> {
        let Self(metric, against, bound) = self;
        let of =
            |wanted| medians.iter().find(|(name, _)| *name == wanted).map(|(_, median)| *median);
        let ours = of(RESPIRE)?;
        let peers = medians
            .iter()
            .filter(|(name, _)| ![RESPIRE, RAW].contains(name))
            .map(|(_, median)| *median);
        let (theirs, whose) = match against {
            Against::Best => {
                (peers.reduce(if metric == Metric::Rate { f64::max } else { f64::min })?, "best")
            }
            Against::Named(name) => (of(name)?, name),
            Against::Nobody => return Some(format!("≤ {bound:.1}: {}", word(ours <= bound))),
        };
        let ratio = ours / theirs;
        if metric != Metric::Rate {
            return Some(format!("{ratio:.2}× {whose} (≤ {bound:.2}): {}", word(ratio <= bound)));
        }
        // Near the raw socket, the server sets the pace.
        let share = of(RAW).map(|raw| ours / raw);
        let met = ratio >= bound || share.is_some_and(|share| share >= 0.9);
        let share = share.map_or(String::new(), |share| format!(", {:.0}% of raw", share * 100.0));
        Some(format!("{ratio:.2}× {whose} (≥ {bound}){share}: {}", word(met)))
    }
}

fn word(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}
