//! The client's figures, through the `metrics` crate.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arc_swap::ArcSwap;
use metrics::{Histogram, Label, counter, gauge, histogram};

use super::Stats;
use crate::engine::Core;
use crate::net::background::Background;
use crate::{Address, Error, NodeState, NodeStats, Result};

const SAMPLE_EVERY: Duration = Duration::from_secs(1);
/// Raw calls can bring any name, and each name is a time series.
const MOST_OPERATIONS: usize = 600;

pub(super) struct Recorder {
    name: String,
    durations: Arc<Durations>,
    sampler: Background,
}

/// A histogram for each operation, sorted by name.
#[derive(Default)]
struct Durations(ArcSwap<Vec<Operation>>);

#[derive(Clone)]
struct Operation {
    name: Arc<str>,
    /// Registered on first use.
    histogram: OnceLock<Histogram>,
}

/// Fails unless a recorder is installed, since the figures would go nowhere.
pub fn require_metrics_recorder() -> Result<()> {
    // `metrics` does not tell. Its stand-in is a static of no size, whereas a recorder of no size
    // that was installed has the dangling address of an empty box.
    let is_stand_in = |recorder: &dyn metrics::Recorder| {
        size_of_val(recorder) == 0 && std::ptr::from_ref(recorder).addr() != align_of_val(recorder)
    };
    if metrics::with_recorder(is_stand_in) {
        return Err(Error::usage(
            "no recorder of `metrics` 0.25 is installed; install one first, and check with \
             `cargo tree -i metrics` that the exporter uses that version",
        ));
    }
    Ok(())
}

impl Core {
    pub(crate) fn record_metrics(self: &Arc<Self>, name: String) -> Result<()> {
        require_metrics_recorder()?;
        let new = || Recorder { name, durations: Arc::default(), sampler: Background::default() };
        let recorder = self.monitors.metrics.get_or_init(new);
        let (core, name) = (Arc::downgrade(self), recorder.name.clone());
        let durations = recorder.durations.clone();
        recorder.sampler.ensure(&crate::net::runtime::current(), || async move {
            let mut listed = HashSet::new();
            while let Some(stats) = core.upgrade().map(|core| core.stats()) {
                report(&name, &stats, &mut listed);
                durations.drop_handles();
                tokio::time::sleep(SAMPLE_EVERY).await;
            }
        })
    }
}

impl Recorder {
    pub(super) fn timed(&self, operation: &str, duration: Duration) {
        let operations = self.durations.0.load();
        let Ok(index) = find(&operations, operation) else {
            return self.timed(self.durations.add(operation), duration);
        };
        let Operation { name, histogram } = &operations[index];
        let register = || {
            let labels = [("client", self.name.clone()), ("operation", name.to_string())];
            histogram!("respire_call_duration_seconds", &labels)
        };
        histogram.get_or_init(register).record(duration);
    }
}

fn find(operations: &[Operation], name: &str) -> Result<usize, usize> {
    operations.binary_search_by(|operation| (*operation.name).cmp(name))
}

impl Durations {
    /// Lists an operation, and gives the name that it is listed under.
    #[cold]
    fn add<'a>(&self, name: &'a str) -> &'a str {
        let mut listed = name;
        self.0.rcu(|operations| {
            listed = if operations.len() < MOST_OPERATIONS { name } else { "OTHER" };
            let Err(index) = find(operations, listed) else { return operations.clone() };
            let mut longer = Vec::clone(operations);
            longer.insert(index, Operation { name: listed.into(), histogram: OnceLock::new() });
            Arc::new(longer)
        });
        listed
    }

    /// Makes each histogram register again on its next use. An exporter deletes a series that has
    /// been idle, and what is recorded through an old handle is then lost.
    fn drop_handles(&self) {
        let unregistered =
            |it: &Operation| Operation { name: it.name.clone(), histogram: OnceLock::new() };
        self.0.rcu(|operations| operations.iter().map(unregistered).collect::<Vec<_>>());
    }
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Recorder").field(&self.name).finish()
    }
}

/// `listed` holds the nodes of the last report, so that one that has gone is shown as empty.
fn report(name: &str, stats: &Stats, listed: &mut HashSet<Address>) {
    let client = || Label::new("client", name.to_owned());
    for (metric, value) in [
        ("respire_commands_total", stats.commands),
        ("respire_retries_total", stats.retries),
        ("respire_redirects_total", stats.redirects),
        ("respire_connects_total", stats.connects),
        ("respire_reconnects_total", stats.reconnects),
        ("respire_sent_bytes_total", stats.bytes_sent),
        ("respire_received_bytes_total", stats.bytes_received),
    ] {
        counter!(metric, vec![client()]).absolute(value);
    }
    for (kind, count) in &stats.errors {
        counter!("respire_errors_total", vec![client(), Label::new("kind", format!("{kind:?}"))])
            .absolute(*count);
    }
    let nodes: HashMap<_, _> = stats.nodes.iter().map(|node| (&node.address, node)).collect();
    listed.extend(nodes.keys().copied().cloned());
    listed.retain(|address| {
        report_node(
            &[client(), Label::new("node", address.to_string())],
            nodes.get(address).copied(),
        );
        nodes.contains_key(address)
    });
}

fn report_node(labels: &[Label], node: Option<&NodeStats>) {
    let is = |state| usize::from(node.is_some_and(|node| node.state == state));
    let pool = node.and_then(|node| node.pool.as_ref());
    for (metric, value) in [
        ("respire_node_connected", is(NodeState::Connected)),
        ("respire_node_circuit_open", is(NodeState::CircuitOpen)),
        ("respire_in_flight", node.map_or(0, |node| node.in_flight)),
        ("respire_pool_idle", pool.map_or(0, |pool| pool.idle)),
        ("respire_pool_in_use", pool.map_or(0, |pool| pool.in_use)),
    ] {
        gauge!(metric, labels.to_vec()).set(value as f64);
    }
    if let Some(pool) = pool {
        counter!("respire_pool_waits_total", labels.to_vec()).absolute(pool.waits);
        counter!("respire_pool_timeouts_total", labels.to_vec()).absolute(pool.timeouts);
    }
}
