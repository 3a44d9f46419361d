//! Compares respire with redis-rs, fred, rustis and a raw socket, side by side in one run.

use std::collections::HashMap;
use std::time::Duration;

use clap::Parser;
use respire_benches::meter::{Allocator, Round};
use respire_benches::report::{self, Rounds};
use respire_benches::rows::{self, NAMES, Row};
use respire_benches::target::Target;
use respire_benches::works::Work;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[derive(Parser)]
struct Options {
    /// Only rows whose name holds one of these, in any letter case
    filters: Vec<String>,
    /// Timed rounds for each contestant
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// The length of a round, in milliseconds
    #[arg(long, default_value_t = 400)]
    millis: u64,
    /// Only contestants whose name holds one of these, as for a profile
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
}

fn passes(name: &str, filters: &[String]) -> bool {
    filters.is_empty()
        || filters.iter().any(|filter| name.to_lowercase().contains(&filter.trim().to_lowercase()))
}

fn main() {
    let options = Options::parse();
    #[expect(deprecated, reason = "every client is to use the provider that respire does")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut rows = rows::all();
    rows.retain(|row| passes(&row.name, &options.filters));
    if rows.is_empty() {
        let names: Vec<_> = rows::all().into_iter().map(|row| row.name).collect();
        eprintln!("No row matches. The rows are:\n{}", names.join("\n"));
        std::process::exit(2);
    }
    println!("{}", report::header());
    let mut targets = HashMap::new();
    for mut row in rows {
        let target = targets.entry(row.kind).or_insert_with(|| Target::start(row.kind));
        let results = measure(&mut row, target, &options);
        println!("{}", report::lines(&row, &results).join("\n"));
    }
}

fn measure(row: &mut Row, target: &Target, options: &Options) -> Vec<Rounds> {
    let timed = Round { length: Duration::from_millis(options.millis), counting: false };
    row.work.prepare(target);
    if let Work::Arrivals(rate) = &mut row.work {
        *rate = rows::top_rate(target, timed) / 2.0;
    }
    let mut results = vec![Rounds::default(); row.runners.len()];
    let mut order: Vec<_> =
        (0..row.runners.len()).filter(|place| passes(NAMES[*place], &options.only)).collect();
    let wanted = |counted| row.goals.iter().any(|goal| goal.0.is_counted() == counted);
    for _ in (0..options.rounds).filter(|_| wanted(false)) {
        // Contestants take turns, in an order that changes, so that noise falls on all alike.
        fastrand::shuffle(&mut order);
        for &place in &order {
            results[place].timed.extend(row.runners[place](row, target, timed));
        }
    }
    for &place in order.iter().filter(|place| wanted(true) && NAMES[**place] != rows::RAW) {
        let counted = Round { length: timed.length / 2, counting: true };
        results[place].counted.extend(row.runners[place](row, target, counted));
    }
    results
}
