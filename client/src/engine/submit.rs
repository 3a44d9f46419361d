//! The second step of every request: put it on a link.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::task::Waker;
use std::time::Duration;

use respire_resp::Command;
use tokio::time::Instant;

use super::request::{Job, Request, Shape, only_slot};
use super::{Scope, Sender};
use crate::ReadFrom;
use crate::deadline::Deadline;
use crate::net::link::{Link, Ticket};

pub(super) static ASKING: LazyLock<Command> = LazyLock::new(|| Command::new("ASKING"));
static MULTI: LazyLock<Command> = LazyLock::new(|| Command::new("MULTI"));
static EXEC: LazyLock<Command> = LazyLock::new(|| Command::new("EXEC"));

/// `commands` between MULTI and EXEC.
pub(super) fn as_transaction<'c>(
    commands: impl Iterator<Item = &'c Command>,
) -> impl Iterator<Item = &'c Command> {
    [&*MULTI].into_iter().chain(commands).chain([&*EXEC])
}

/// Queues plain requests without waiting, if they all go to one link that is open and has room.
/// If not, the retry loop gets a link and waits for room on it.
#[inline(always)]
pub(super) fn try_submit(
    sender: &Sender,
    requests: &[&mut Request],
    job: Job,
    timeout: Option<Duration>,
    waker: &Waker,
) -> Option<Ticket> {
    let (link, permit) = match &sender.scope {
        _ if requests.is_empty() => return None,
        Scope::Routed => (shared_link(sender, requests, job)?, None),
        Scope::Lease(lease) => lease.inline_link(job.shape).map(|(link, it)| (link, Some(it)))?,
        Scope::Node(_) => return None,
    };
    // Otherwise the driver starts the deadline, which saves each caller a look at the clock.
    let deadline = (timeout.is_some() || sender.core.is_timed()).then(|| {
        let start = Instant::now();
        (start, Deadline::new(start, timeout, sender.core.config.timeout))
    });
    let commands = requests.iter().map(|request| &request.command);
    let ticket = if job.shape != Shape::Transaction {
        link.try_submit(commands, requests.len(), deadline, waker)
    } else if link.multi_allowed.load(Relaxed) {
        link.try_submit(as_transaction(commands), requests.len() + 2, deadline, waker)
    } else {
        None
    }?;
    if let Some(permit) = permit {
        permit.queued(job.shape, requests);
    }
    Some(ticket)
}

#[inline(always)]
fn shared_link(sender: &Sender, requests: &[&mut Request], job: Job) -> Option<Arc<Link>> {
    let layout = sender.core.topology.current();
    let layout = layout.as_ref()?;
    let mut slot = None;
    if layout.is_cluster() {
        if !requests.iter().all(|request| request.spec().is_routed_by_keys()) {
            return None;
        }
        slot = only_slot(requests.iter().flat_map(|request| request.keys())).ok()?;
    }
    let zone = sender.core.config.zone.as_deref();
    layout.shard(slot).reader(read_from(sender, requests, job), zone).current_link()
}

/// A replica gets a job only if it may answer all of it.
#[inline(always)]
pub(super) fn read_from(sender: &Sender, requests: &[&mut Request], job: Job) -> ReadFrom {
    let default = job.options.read_from.unwrap_or(sender.read_from);
    let mut wishes = requests.iter().map(|request| request.read_from(default));
    let first = wishes.next().filter(|_| job.shape != Shape::Transaction).unwrap_or_default();
    if first == ReadFrom::Primary || wishes.any(|wish| wish == ReadFrom::Primary) {
        ReadFrom::Primary
    } else {
        first
    }
}
