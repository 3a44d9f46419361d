//! What becomes of the links to a node that has left the layout.

use std::sync::Arc;

use super::probe::Probe;
use crate::context::Context;
use crate::node::{Node, removed};

/// Lets a node that still answers finish its work, and cuts off one that does not.
///
/// A primary that Sentinel has `deposed` does not know it yet, and would keep blocked calls
/// waiting for items that now go elsewhere, so those are cut off in any case.
pub(super) fn dismiss(node: Arc<Node>, context: &Context, deposed: bool) {
    let probe = node.open_link().map(|link| Probe::over(link, context.config.timeout / 3));
    let (shared, pooled) = node.remove();
    if shared.is_empty() && pooled.is_empty() {
        return;
    }
    tokio::spawn(async move {
        let alive = match probe {
            Some(probe) => probe.send(&["PING"]).await.is_ok(),
            None => false,
        };
        if alive && deposed {
            node.set_deposed();
        }
        for (links, finish) in [(shared, alive), (pooled, alive && !deposed)] {
            links.iter().for_each(|link| {
                if finish { link.drain(removed()) } else { link.abort(removed()) }
            });
        }
    });
}
