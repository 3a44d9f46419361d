//! What an attempt came to, unit by unit.

use std::sync::Arc;

use bytes::Bytes;
use respire_resp::Command;

use super::attempts::Redirect;
use super::refusal::{Refusal, redirects};
use super::{Fate, Group, Run, Sent, Setback, TRANSACTION};
use crate::engine::answer::Answer;
use crate::engine::request::Shape;
use crate::engine::transaction::{self, Abort};
use crate::net::link::{Link, Outcome};
use crate::net::node::Node;
use crate::net::topology::Layout;
use crate::{Error, ErrorKind};

/// Who answered. Without a layout the caller chose the node, so a redirect is final.
#[derive(Clone, Copy)]
struct Origin<'a> {
    layout: Option<&'a Layout>,
    node: &'a Arc<Node>,
    /// The error with which it answered ASKING.
    asking_refused: Option<&'a Error>,
}

impl Run<'_, '_> {
    pub(super) fn record_inline_attempt(
        &mut self,
        units: &[usize],
        link: &Arc<Link>,
        outcome: Outcome,
    ) {
        let topology = &self.sender.core.topology;
        let (layout, node) = match self.sender.fixed_node() {
            Some(leased) => (None, leased),
            None => (topology.current().clone(), topology.node_of(link)),
        };
        self.attempts.latest.lock().shared = self.sender.scope.is_routed();
        let sent = Sent::Exchanged { link: link.clone(), outcome, all_asking: false };
        self.record(layout.as_deref(), &Group::of(node, units, false), sent);
    }

    pub(super) fn record(&mut self, layout: Option<&Layout>, group: &Group, sent: Sent) {
        let origin = Origin { layout, node: &group.node, asking_refused: None };
        let (link, outcome, all_asking) = match sent {
            Sent::Exchanged { link, outcome, all_asking } => (link, outcome, all_asking),
            Sent::NoMulti(error) => return self.aborted(Abort::refused(error), origin),
        };
        let (replies, lost) = match outcome {
            Outcome::One(reply) => (vec![reply], None),
            Outcome::Many(replies) => (replies.to_vec(), None),
            Outcome::Failed(failure) => {
                self.sender.core.topology.request_refresh();
                let (error, fate) = self.attempts.failed(&failure, &link.address);
                let was_blocked = self.needs.block.is_some() && self.requests.len() == 1;
                let lost = match was_blocked && group.node.is_deposed() {
                    true => (error.maybe_ran(false), Fate::NotRun),
                    false => (error, fate),
                };
                (failure.replies, Some(lost))
            }
        };
        let mut replies = replies.into_iter();
        for &(unit, asking) in &group.members {
            let asked = (asking || all_asking).then(|| replies.next()).flatten();
            let asking_refused = asked.and_then(|reply| Error::from_reply(&reply));
            let origin = Origin { asking_refused: asking_refused.as_ref(), ..origin };
            if unit == TRANSACTION && lost.is_none() {
                self.record_transaction(replies.as_slice(), &link, origin);
            } else if let Some(reply) = replies.next().filter(|_| unit != TRANSACTION) {
                self.record_reply(unit, reply, &link, origin);
            } else if let Some((error, fate)) = &lost {
                self.set_back(unit, error.clone(), *fate, None);
            }
        }
    }

    pub(super) fn record_unconnected(&mut self, units: impl Iterator<Item = usize>, error: &Error) {
        let fate = self.attempts.unconnected(error);
        units.for_each(|unit| self.set_back(unit, error.clone(), fate, None));
    }

    fn record_reply(&mut self, index: usize, reply: Bytes, link: &Arc<Link>, origin: Origin<'_>) {
        let error = match Answer::of(self.requests[index], reply, link) {
            Err(error) => error,
            answer => {
                if !self.setbacks.is_empty() {
                    self.setbacks.remove(&index);
                }
                self.answers.resize_with(self.requests.len(), || None);
                return self.answers[index] = Some(answer);
            }
        };
        self.notice_demotion(&error, link, origin);
        let request = &mut self.requests[index];
        let refusal = Refusal::of(request, &error, link);
        let error = if refusal.is_some() { error.maybe_ran(false) } else { error };
        if refusal == Some(Refusal::NoScript) && request.send_source() {
            self.attempts.redirect();
            // The source must go where the hash went.
            let redirect = self.setbacks.remove(&index).and_then(|setback| setback.redirect);
            self.set_back(index, error, Fate::NotRun, redirect);
        } else {
            self.refused(index, error, refusal, origin);
        }
    }

    fn record_transaction(&mut self, replies: &[Bytes], link: &Arc<Link>, origin: Origin<'_>) {
        let requests: Vec<_> = self.requests_of(TRANSACTION).collect();
        match transaction::read(&requests, replies, link) {
            Ok(answers) => {
                for error in answers.iter().filter_map(|answer| answer.as_ref().err()) {
                    self.notice_demotion(error, link, origin);
                }
                let mut answers = answers.into_iter();
                let was_sent = self.requests.iter().map(|request| request.local_reply().is_none());
                self.answers = was_sent.map(|sent| sent.then(|| answers.next())?).collect();
                self.setbacks.clear();
            }
            Err(abort) => self.aborted(abort, origin),
        }
    }

    fn notice_demotion(&mut self, error: &Error, link: &Link, origin: Origin<'_>) {
        if Refusal::is_demotion(error.message()) {
            self.sender.core.topology.demoted(origin.node);
            if redirects(&link.server) && self.sender.scope.chosen().is_none() {
                self.silent_replica = Some(origin.node.clone());
            }
        }
    }

    /// Valkey redirects every write to its primary, but for one made by a script that declares no
    /// flags. So it is sent a script that does nothing, and is declared to write.
    pub(super) async fn ask_for_primary(&mut self, replica: &Node) {
        let mut probe = Command::new("EVAL");
        probe.arg("#!lua\nreturn").arg(0);
        let Ok(link) = replica.link(self.attempts.give_up).await else { return };
        let Outcome::One(reply) = link.exchange(&[&probe], self.attempts.deadline()).await else {
            return;
        };
        let parse = |error: Error| Refusal::parse(error.message(), &link.address, None);
        let Some(named @ Refusal::Redirect(_)) = Error::from_reply(&reply).and_then(parse) else {
            return;
        };
        let topology = &self.sender.core.topology;
        let layout = topology.current().clone().filter(|_| self.sender.scope.is_routed());
        let (fate, redirect) =
            self.attempts.refused(Some(&named), replica, topology, layout.as_deref());
        for setback in self.setbacks.values_mut() {
            if setback.fate != Fate::Answered && Refusal::is_demotion(setback.error.message()) {
                (setback.fate, setback.redirect) = (fate, redirect.clone());
            }
        }
    }

    fn aborted(&mut self, Abort { error, reason }: Abort, origin: Origin<'_>) {
        if reason.as_deref().is_some_and(Refusal::is_demotion) {
            self.sender.core.topology.demoted(origin.node);
        }
        // Nothing ran, so not even a script can have made the reason up.
        let refusal =
            reason.and_then(|reason| Refusal::parse(&reason, origin.node.address(), None));
        self.refused(TRANSACTION, error, refusal, origin);
    }

    fn refused(&mut self, unit: usize, error: Error, refusal: Option<Refusal>, origin: Origin<'_>) {
        // Without ASKING the two nodes would send the command to each other until the deadline.
        if let (Some(Refusal::Moved(_)), Some(cause)) = (&refusal, origin.asking_refused) {
            let context = "the key is moving to another node, which refuses ASKING";
            let error = cause.clone().context(context).at(origin.node.address());
            return self.set_back(unit, error, Fate::Hopeless, None);
        }
        let topology = &self.sender.core.topology;
        let (fate, redirect) =
            self.attempts.refused(refusal.as_ref(), origin.node, topology, origin.layout);
        self.set_back(unit, error, fate, redirect);
    }

    fn set_back(&mut self, unit: usize, mut error: Error, fate: Fate, redirect: Option<Redirect>) {
        if let Some(earlier) = self.setbacks.remove(&unit) {
            error = self.latest_error(earlier.error, error);
        }
        if error.command().is_none() {
            let name = self.requests.get(unit).map_or("MULTI".into(), |request| request.name());
            error = error.in_command(name);
        }
        self.setbacks.insert(unit, Setback { error, fate, redirect });
    }

    /// A retry that began just before the deadline says only that time ran out, which would hide
    /// why the attempts before it failed.
    fn latest_error(&self, earlier: Error, later: Error) -> Error {
        let may_have_run = earlier.may_have_run() || later.may_have_run();
        let routine = matches!(earlier.code(), Some("MOVED" | "ASK" | "REDIRECT" | "NOSCRIPT"));
        let error = match (earlier.kind(), later.kind()) {
            (ErrorKind::Timeout, _) => later,
            _ if routine => later,
            (_, ErrorKind::Timeout) if self.job.shape == Shape::OpenLease => earlier,
            (_, ErrorKind::Timeout) => {
                let message = format!("{}, after: {}", later.message(), earlier.message());
                later.with_message(message)
            }
            _ => later,
        };
        error.maybe_ran(may_have_run)
    }
}
