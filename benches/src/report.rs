//! The table, in Markdown.

use crate::goal::{Goal, Metric};
use crate::meter::Sample;
use crate::rows::{NAMES, Row};

/// One contestant's rounds on one row.
#[derive(Clone, Debug, Default)]
pub struct Rounds {
    /// The timed ones.
    pub timed: Vec<Sample>,
    /// The one that counted memory.
    pub counted: Vec<Sample>,
}

impl Rounds {
    /// The median, and half the distance from the lowest to the highest as a share of it.
    pub fn summary(&self, metric: Metric) -> Option<(f64, f64)> {
        let samples = if metric.is_counted() { &self.counted } else { &self.timed };
        let mut figures: Vec<_> = samples.iter().map(|sample| metric.of(sample)).collect();
        figures.sort_by(f64::total_cmp);
        let median = *figures.get(figures.len() / 2)?;
        Some((median, (figures.last()? - figures.first()?) / 2.0 / median))
    }
}

/// The table's first two lines.
pub fn header() -> String {
    format!(
        "| Work | Figure | {} | Goal |\n|---|---|{}---|",
        NAMES.join(" | "),
        "--:|".repeat(NAMES.len())
    )
}

/// One line for each figure of a row. `results` is in the order of [`NAMES`].
pub fn lines(row: &Row, results: &[Rounds]) -> Vec<String> {
    let line = |(index, goals): (usize, &[Goal])| {
        let metric = goals[0].0;
        let summaries =
            NAMES.iter().enumerate().map(|(place, _)| results.get(place)?.summary(metric));
        let summaries: Vec<_> = summaries.collect();
        let cells: Vec<_> = summaries
            .iter()
            .map(|summary| summary.map_or("–".to_owned(), |summary| cell(metric, summary)))
            .collect();
        let medians: Vec<_> = NAMES
            .into_iter()
            .zip(summaries)
            .filter_map(|(name, summary)| Some((name, summary?.0)))
            .collect();
        let verdicts: Vec<_> = goals.iter().filter_map(|goal| goal.verdict(&medians)).collect();
        let name = if index == 0 { &row.name[..] } else { "" };
        format!("| {name} | {} | {} | {} |", metric.label(), cells.join(" | "), verdicts.join("; "))
    };
    row.goals.chunk_by(|a, b| a.0 == b.0).enumerate().map(line).collect()
}

fn cell(metric: Metric, (median, spread): (f64, f64)) -> String {
    let decimals = if metric == Metric::Allocations {
        1
    } else {
        (2.0 - median.log10().floor()).clamp(0.0, 4.0) as usize
    };
    if metric.is_counted() {
        format!("{median:.decimals$}")
    } else {
        format!("{median:.decimals$} ±{:.0}%", spread * 100.0)
    }
}
