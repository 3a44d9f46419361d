//! Learning a cluster's slot map from whichever node answers first.

use std::sync::atomic::Ordering::Relaxed;

use super::plan::{Plan, slot_ranges};
use super::probe::{Probe, first_success};
use super::{Layout, State};
use crate::connect::Purpose;
use crate::{Address, Error, ErrorKind, Result};

/// How many of the known nodes are asked, beside the seeds, before a refresh gives up.
const MOST_ASKED: usize = 8;

pub(super) async fn ask(state: &State, probe: &Probe, last: Option<&Plan>) -> Result<Plan> {
    let from = &probe.link.address;
    let map = |address| state.context.config.map_address(address);
    let ranges = probe.ask(&["CLUSTER", "SLOTS"], |reply| slot_ranges(reply, from, &map)).await?;
    Plan::cluster(&ranges, last).ok_or_else(|| {
        let message = "the cluster has no slots assigned; to work with this node alone, turn \
                       `cluster_discovery` off";
        Error::new(ErrorKind::Unavailable, message).at(from)
    })
}

/// Asks the node that a redirect named, which knows best; then nodes that are connected; then the
/// seeds, whose names may lead somewhere new; then the rest.
pub(super) async fn refresh(
    state: &State,
    layout: &Layout,
    last: &Plan,
    hint: Option<Address>,
) -> Result<Plan> {
    let mut nodes: Vec<_> = layout.nodes().collect();
    fastrand::shuffle(&mut nodes);
    // A primary that is cut off from the others never hears that it has been replaced.
    let doubted = state.doubted.swap(false, Relaxed);
    let second_opinion = nodes.first().filter(|_| doubted).map(|node| node.address());
    let (open, others): (Vec<_>, Vec<_>) =
        nodes.into_iter().partition(|node| node.open_link().is_some());
    let others = others.iter().filter(|node| !node.is_troubled()).take(MOST_ASKED);
    let addresses = (hint.iter())
        .chain(second_opinion)
        .chain(open.iter().take(MOST_ASKED).map(|node| node.address()))
        .chain(&state.context.config.seeds)
        .chain(others.map(|node| node.address()));
    let attempts: Vec<_> = addresses.map(|address| ask_at(state, address, last)).collect();
    first_success(attempts).await
}

async fn ask_at(state: &State, address: &Address, last: &Plan) -> Result<Plan> {
    let probe = match state.known(address).and_then(|node| node.open_link()) {
        Some(link) => Probe::over(link, state.context.config.timeout),
        None => Probe::dial(&state.context, address, Purpose::Primary).await?,
    };
    ask(state, &probe, Some(last)).await
}
