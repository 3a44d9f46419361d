//! The first step of every request: add the key prefix, check it, and show it to whoever is watching.

use std::time::Duration;

use super::observe::Observation;
use super::request::{Job, Request, Shape};
use super::{Scope, Sender};
use crate::spec::Session;
use crate::{Error, Result};

/// What the requests of a job need, taken together.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    /// The shortest timeout set on the job or on any of its requests.
    pub(super) timeout: Option<Duration>,
    /// How long they may block on the server. If they may, they get a pooled connection.
    pub(super) block: Option<Duration>,
    /// One is a WAIT, which counts only the writes of its own connection.
    pub(super) one_link: bool,
    /// All of them can go straight onto a link.
    pub(super) plain: bool,
}

/// Nothing may be sent if this gives an error. The job must be finished in either case.
///
/// The facts of each request must be known by now.
#[inline(always)]
pub(super) fn begin(
    sender: &Sender,
    requests: &mut [&mut Request],
    job: Job,
) -> (Result<Needs>, Observation) {
    if let Some(prefix) = &sender.prefix {
        requests.iter_mut().for_each(|request| request.add_prefix(prefix));
    }
    let needs = sender.scope.check_open().and_then(|()| check(&sender.scope, requests, job));
    let mut observation = Observation::begin(&sender.core, requests, job.shape);
    let needs =
        needs.and_then(|needs| observation.ask_hooks(&sender.core, requests).map(|()| needs));
    (needs, observation)
}

/// Refuses the whole job if one of its requests cannot be sent. Repeating it changes nothing.
#[inline(always)]
pub(super) fn check(scope: &Scope, requests: &mut [&mut Request], job: Job) -> Result<Needs> {
    let mut needs = Needs::of(job);
    let mut wrote = false;
    for request in requests {
        needs.limit_by(request);
        // A reply of NOSCRIPT would come after the commands behind it have run.
        if job.shape != Shape::Single {
            request.send_source();
        }
        if !request.is_plain() {
            check_special(request, scope, job.shape, wrote)
                .map_err(|error| error.in_command(request.name()))?;
            if let Some(time) = request.block_time().filter(|_| job.shape != Shape::Transaction) {
                needs.block = Some(needs.block.unwrap_or_default().saturating_add(time));
            }
            needs.one_link |= request.spec().session == Session::FollowsWrites;
            needs.plain = false;
        }
        // The inline path hands a reply over as it was read.
        needs.plain &= request.prefixed_names().is_none();
        wrote |= !request.spec().read_only;
    }
    Ok(needs)
}

impl Needs {
    #[inline]
    pub(super) fn of(job: Job) -> Self {
        Self { timeout: job.options.timeout, block: None, one_link: false, plain: true }
    }

    #[inline]
    pub(super) fn limit_by(&mut self, request: &Request) {
        if let Some(own) = request.options.timeout {
            self.timeout = Some(self.timeout.map_or(own, |timeout| timeout.min(own)));
        }
    }
}

#[cold]
fn check_special(request: &Request, scope: &Scope, shape: Shape, wrote: bool) -> Result<()> {
    if let Some(reason) = request.command.failure() {
        return Err(Error::usage(reason.to_owned()));
    }
    let spec = request.spec();
    let lease = scope.lease();
    let may_change = lease.is_some_and(|lease| !lease.is_watch() || spec.name == "WATCH");
    let message = match spec.session {
        Session::Stateless | Session::Unresolved(_) => return Ok(()),
        Session::Breaks(instead) => format!("would put replies out of step; use {instead}"),
        _ if shape == Shape::Transaction => "cannot be part of a transaction".to_owned(),
        Session::FollowsWrites if wrote || lease.is_some() => return Ok(()),
        Session::FollowsWrites => "counts only the writes of its own connection; put it behind \
                                   them in one `pipeline`, or use a `lease`"
            .to_owned(),
        Session::Changes(_) if may_change => return Ok(()),
        Session::Authenticates if may_change && shape == Shape::Single => return Ok(()),
        Session::Authenticates if may_change => "cannot be part of a pipeline".to_owned(),
        Session::Changes(instead) => {
            format!("would change a connection that others use; use {instead}, or a `lease`")
        }
        Session::Authenticates => "would change a connection that others use; put credentials \
                                   and the protocol in the URL or the `Builder`, or use a `lease`"
            .to_owned(),
    };
    Err(Error::usage(message))
}
