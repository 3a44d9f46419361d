//! Sends commands that are independent of each other, and sends again those that may be.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use respire_resp::Command;

use super::admit::Needs;
use super::attempts::{Attempts, Redirect, latest_error};
use super::carrier::{Carrier, Map};
use super::refusal::{Plausible, Refusal};
use super::results::Results;
use super::retry::{self, Fate, Step};
use crate::answer::Answer;
use crate::link::{Link, Outcome};
use crate::node::Node;
use crate::request::{Options, Request, Target, common_slot};
use crate::spec::Session;
use crate::{Client, Error, Flavor, Mode, ReadFrom, Result};

pub(super) struct Run<'a, 'r> {
    client: &'a Client,
    requests: &'a mut [&'r mut Request],
    needs: Needs,
    options: Options,
    attempts: &'a mut Attempts,
    /// `None` until the command has been tried. Empty until the batch is seen to need it.
    results: Vec<Option<Result<Answer>>>,
    /// The commands whose fate is other than answered.
    setbacks: HashMap<usize, (Fate, Option<Redirect>)>,
}

/// The commands of one attempt that go to one node.
struct Group {
    node: Arc<Node>,
    /// Each command's place in the batch, and whether ASKING goes before it.
    members: Vec<(usize, bool)>,
}

impl<'a, 'r> Run<'a, 'r> {
    pub(super) fn new(
        client: &'a Client,
        requests: &'a mut [&'r mut Request],
        needs: Needs,
        options: Options,
        attempts: &'a mut Attempts,
    ) -> Self {
        Self {
            client,
            requests,
            needs,
            options,
            attempts,
            results: Vec::new(),
            setbacks: HashMap::new(),
        }
    }

    /// Runs the batch. `first` is the outcome of an attempt that the hot path has already made.
    pub(super) async fn finish(mut self, first: Option<(Arc<Link>, Outcome)>) -> Results {
        let mut pending = Vec::with_capacity(self.requests.len());
        pending.extend(
            (0..self.requests.len()).filter(|&index| self.requests[index].foregone().is_none()),
        );
        match first {
            Some((link, outcome)) => self.resume(&link, outcome),
            None if pending.is_empty() => self.itemize(),
            None => {
                if let Some(whole) = self.attempt(&pending).await {
                    return whole;
                }
            }
        }
        while !self.setbacks.is_empty() {
            pending = self.choose();
            if pending.is_empty() || !self.attempts.next(self.client.telemetry()).await {
                break;
            }
            self.attempt(&pending).await;
        }
        let unsent = || Err(Error::usage("the command was not sent"));
        Results::Each(
            self.results.into_iter().map(|result| result.unwrap_or_else(unsent)).collect(),
        )
    }

    /// Begins to keep a result for each command.
    fn itemize(&mut self) {
        if self.results.is_empty() {
            let foregone =
                |request: &&mut Request| request.foregone().map(Answer::foregone).map(Ok);
            self.results = self.requests.iter().map(foregone).collect();
        }
    }

    fn resume(&mut self, link: &Arc<Link>, outcome: Outcome) {
        let topology = &self.client.core.topology;
        let node = topology.node_of(link);
        let map = topology.current().clone().map_or_else(|| Map::Fixed(node.clone()), Map::Routed);
        self.record(&map, &Group { node, members: vec![(0, false)] }, link, outcome);
    }

    /// Returns the results if the first attempt has settled the whole batch in one piece.
    async fn attempt(&mut self, pending: &[usize]) -> Option<Results> {
        let began = Instant::now();
        let requests = &*self.requests;
        let slot = || common_slot(pending.iter().flat_map(|&index| requests[index].keys()));
        let map = Map::of(self.client, slot, self.attempts.give_up).await;
        let (map, groups) =
            match map.and_then(|map| self.group(&map, pending).map(|groups| (map, groups))) {
                Ok(routed) => routed,
                Err(error) => {
                    self.unconnected(pending.iter().copied(), &error);
                    return None;
                }
            };
        let sent = match &groups[..] {
            [only] => vec![self.send(only).await],
            groups => join_all(groups.iter().map(|group| self.send(group))).await,
        };
        for (group, sent) in groups.iter().zip(sent) {
            let whole = self.results.is_empty()
                && group.members.len() == self.requests.len()
                && self.client.scope.lease().is_none();
            match sent {
                Ok((link, Outcome::Many(frames))) if whole && !frames.has_error() => {
                    return Some(Results::Whole(frames, link));
                }
                Ok((link, outcome)) => self.record(&map, group, &link, outcome),
                Err(error) => {
                    self.unconnected(group.members.iter().map(|(index, _)| *index), &error)
                }
            }
        }
        if self.needs.exclusive {
            self.attempts.blocked_for(began.elapsed());
        }
        None
    }

    fn group(&self, map: &Map, pending: &[usize]) -> Result<Vec<Group>> {
        let read_from = self.read_from();
        let zone = self.client.config().zone.as_deref();
        // One replica for each shard, so that a batch sees one state of it.
        let mut readers = HashMap::new();
        let mut serving = |slot| match map.layout().map(|layout| layout.shard(slot)) {
            Some(shard) if read_from != ReadFrom::Primary => Arc::clone(
                *readers.entry(shard.first_slot).or_insert_with(|| shard.reader(read_from, zone)),
            ),
            _ => map.node(slot).clone(),
        };
        if !map.is_cluster() && self.setbacks.is_empty() {
            let members = pending.iter().map(|&index| (index, false)).collect();
            return Ok(vec![Group { node: serving(None), members }]);
        }
        let mut groups: Vec<Group> = Vec::new();
        let mut places = HashMap::new();
        let mut previous = None::<usize>;
        for &index in pending {
            let request = &self.requests[index];
            let slot = if map.is_cluster() { common_slot(request.keys()) } else { Ok(None) };
            let slot = slot.map_err(|error| error.in_command(request.name()))?;
            let redirect = self.setbacks.get(&index).and_then(|(_, redirect)| redirect.as_ref());
            let node = match (redirect, request.target(), previous) {
                (Some(redirect), ..) => redirect.node.clone(),
                (None, Some(Target::Slot(slot)), _) => map.node(Some(*slot)).clone(),
                (None, Some(Target::Node(address)), _) => {
                    self.client.core.topology.node_at(address)
                }
                // A command without keys stays with the one before it, as WAIT must.
                (None, None, Some(previous)) if slot.is_none() => groups[previous].node.clone(),
                (None, None, _) => serving(slot),
            };
            let place = *places.entry(Arc::as_ptr(&node)).or_insert_with(|| {
                groups.push(Group { node, members: Vec::new() });
                groups.len() - 1
            });
            previous = request.target().is_none().then_some(place);
            groups[place].members.push((index, redirect.is_some_and(|redirect| redirect.asking)));
        }
        if self.needs.one_link && groups.len() > 1 {
            let message = "WAIT speaks for one node, and this batch spans several; give its keys one hash tag";
            return Err(Error::usage(message));
        }
        Ok(groups)
    }

    /// A replica gets a batch only if it may answer all of it, and never a second attempt.
    fn read_from(&self) -> ReadFrom {
        let default = self.options.read_from.unwrap_or(self.client.read_from);
        let mut wishes = self.requests.iter().map(|request| request.read_from(default));
        let first = wishes.next().filter(|_| self.attempts.is_first()).unwrap_or_default();
        if first == ReadFrom::Primary || wishes.any(|wish| wish == ReadFrom::Primary) {
            ReadFrom::Primary
        } else {
            first
        }
    }

    async fn send(&self, group: &Group) -> Result<(Arc<Link>, Outcome)> {
        let Needs { exclusive, .. } = self.needs;
        let carrier =
            Carrier::get(self.client, &group.node, exclusive, self.attempts.give_up).await?;
        let asking = Command::new("ASKING");
        let mut commands = Vec::with_capacity(group.members.len());
        for &(index, ask) in &group.members {
            commands.extend(ask.then_some(&asking));
            commands.push(&self.requests[index].command);
        }
        let _turn = match self.client.scope.lease() {
            Some(lease) => {
                let requests = group.members.iter().map(|(index, _)| &*self.requests[*index]);
                Some(lease.before_sending(requests).await?)
            }
            None => None,
        };
        let outcome =
            carrier.exchange(&commands, exclusive.then_some(&group.node), self.attempts).await;
        Ok((carrier.link, outcome))
    }

    fn record(&mut self, map: &Map, group: &Group, link: &Arc<Link>, outcome: Outcome) {
        self.itemize();
        let (replies, lost) = match outcome {
            Outcome::One(reply) => (vec![reply], None),
            Outcome::Many(replies) => (replies.to_vec(), None),
            Outcome::Failed(failure) => {
                self.client.core.topology.suspect();
                let (error, fate) = self.attempts.failed(&failure, &link.address);
                let unserved =
                    group.node.is_deposed() && self.needs.exclusive && self.requests.len() == 1;
                let lost =
                    if unserved { (error.maybe_ran(false), Fate::NotRun) } else { (error, fate) };
                (failure.replies, Some(lost))
            }
        };
        let mut replies = replies.into_iter();
        for &(index, asking) in &group.members {
            let request = &self.requests[index];
            match (replies.nth(asking.into()), &lost) {
                (Some(reply), _) => match Answer::of(request, reply, link) {
                    Ok(answer) => self.answered(index, answer),
                    Err(error) => self.server_error(index, error, map, &group.node, link),
                },
                (None, Some((error, fate))) => self.failed(index, error.clone(), *fate, None),
                (None, None) => {}
            }
        }
    }

    #[inline]
    fn answered(&mut self, index: usize, answer: Answer) {
        if !self.setbacks.is_empty() {
            self.setbacks.remove(&index);
        }
        let queued = self.client.scope.lease().is_some() && &answer.bytes[..] == b"+QUEUED\r\n";
        self.results[index] = Some(if queued && !self.requests[index].raw {
            let error =
                Error::usage("was queued by a raw MULTI, so it has no typed reply; use `multi`");
            Err(error.in_command(self.requests[index].name()).maybe_ran(true))
        } else {
            Ok(answer)
        });
    }

    fn server_error(&mut self, index: usize, error: Error, map: &Map, node: &Node, link: &Link) {
        let request = &mut self.requests[index];
        let script = request.spec().script.then(|| Plausible {
            slot: common_slot(request.keys())
                .ok()
                .flatten()
                .filter(|_| link.server.mode() == Mode::Cluster),
            redirect: link.server.flavor() == Flavor::Valkey
                && link.server.mode() == Mode::Standalone,
        });
        let refusal = Refusal::parse(error.message(), node.address(), script)
            .filter(|refusal| *refusal != Refusal::NoScript || request.names_a_hash());
        let topology = &self.client.core.topology;
        if Refusal::is_demotion(error.message()) {
            topology.demoted(node);
        }
        let (fate, redirect) = if refusal == Some(Refusal::NoScript) && request.send_source() {
            self.attempts.redirect();
            // The source must go where the hash went.
            (Fate::NotRun, self.setbacks.remove(&index).and_then(|(_, redirect)| redirect))
        } else {
            self.attempts.refused(refusal.as_ref(), node, topology, map.layout())
        };
        let error = if refusal.is_some() { error.maybe_ran(false) } else { error };
        self.failed(index, error, fate, redirect);
        if let Some(lease) = self.client.scope.lease()
            && refusal.is_some_and(|refusal| refusal != Refusal::NoScript)
        {
            // On a lease the order of calls is the caller's, so nothing is sent behind their back.
            lease.set_back();
            self.setbacks.remove(&index);
        }
    }

    fn unconnected(&mut self, indexes: impl Iterator<Item = usize>, error: &Error) {
        self.itemize();
        let fate = self.attempts.unconnected(error);
        indexes.for_each(|index| self.failed(index, error.clone(), fate, None));
    }

    fn failed(&mut self, index: usize, mut error: Error, fate: Fate, redirect: Option<Redirect>) {
        let earlier = self.results[index].as_ref().and_then(|result| result.as_ref().err());
        error = latest_error(earlier, error);
        if error.command().is_none() {
            error = error.in_command(self.requests[index].name());
        }
        let lease = self.client.scope.lease().filter(|_| error.code().is_none());
        self.results[index] = Some(Err(error));
        if let Some(lease) = lease.filter(|_| matches!(fate, Fate::NotRun | Fate::Unknown)) {
            lease.set_back();
        }
        if fate == Fate::Answered || lease.is_some() {
            self.setbacks.remove(&index);
        } else {
            self.setbacks.insert(index, (fate, redirect));
        }
    }

    /// The commands to send again.
    fn choose(&self) -> Vec<usize> {
        let sent =
            || (0..self.requests.len()).filter(|&index| self.requests[index].foregone().is_none());
        let steps: Vec<_> = sent().map(|index| self.step(index)).collect();
        let chosen = retry::resend(&steps);
        // A WAIT that is sent without the writes before it would vouch for nothing.
        if self.needs.one_link && chosen.len() < steps.len() {
            return self.restart(&steps, sent().collect());
        }
        let places: Vec<_> = sent().collect();
        chosen.into_iter().map(|step| places[step]).collect()
    }

    /// A batch with a WAIT is sent again whole, if none of its writes can have run, or not at all.
    fn restart(&self, steps: &[Step<'_>], all: Vec<usize>) -> Vec<usize> {
        let spec = |step: &Step<'_>| *step.request.spec();
        let mut writes = steps
            .iter()
            .filter(|step| !spec(step).read_only && spec(step).session != Session::FollowsWrites);
        if writes.all(|step| step.fate == Fate::NotRun && !step.may_have_run) {
            all
        } else {
            Vec::new()
        }
    }

    fn step(&self, index: usize) -> Step<'_> {
        let request = &*self.requests[index];
        let fate = self.setbacks.get(&index).map_or(Fate::Answered, |(fate, _)| *fate);
        let may_have_run = match &self.results[index] {
            Some(Err(error)) => error.may_have_run(),
            _ => true,
        };
        Step {
            request,
            fate,
            may_have_run,
            idempotent: self.options.idempotent || request.options.idempotent,
        }
    }
}
