//! Numbered messages. Between two that arrive, each acknowledged one is missing only with a gap.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures_util::FutureExt;
use respire::{Client, Event, Subscription};
use respire_tests::Release;

use super::{Crew, Job, fickle};
use crate::site::{Site, TAGS, TIMEOUT};

/// How many of the latest messages are remembered for certain.
const REMEMBERED: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Channel,
    Pattern,
    Shard,
}

struct Feed {
    publisher: Client,
    subscription: Subscription,
    kind: Kind,
    channel: String,
    sent: BTreeMap<u64, Sent>,
    next: u64,
    /// The latest of the messages that were owed and have arrived.
    latest: u64,
    gap_since_latest: bool,
}

#[derive(Debug)]
struct Sent {
    at: Instant,
    is_owed: bool,
    is_denied: bool,
    has_arrived: bool,
}

/// Subscribes and leaves, on the connection that the feeds use.
struct Visitor(Client);

pub(super) async fn start(crew: &mut Crew<'_>, clients: &[Client; 2]) {
    let mut kinds = vec![Kind::Channel, Kind::Pattern];
    if Release::installed().version >= (7, 0) {
        kinds.resize(if crew.site.is_cluster { TAGS.len() } else { 4 }, Kind::Shard);
    }
    for (index, (kind, tag)) in kinds.into_iter().zip(TAGS).enumerate() {
        let (subscriber, publisher) = (&clients[index % 2], clients[1 - index % 2].clone());
        let channel = format!("{{{tag}}}:news");
        let subscription = match kind {
            Kind::Channel => subscriber.subscribe([&channel]).await,
            Kind::Pattern => subscriber.psubscribe([format!("{channel}*")]).await,
            Kind::Shard => subscriber.ssubscribe([&channel]).await,
        };
        let feed = Feed {
            publisher,
            subscription: subscription.expect("a subscription"),
            kind,
            channel,
            sent: BTreeMap::new(),
            next: 1,
            latest: 0,
            gap_since_latest: false,
        };
        crew.hire(format!("{kind:?} feed of {tag}"), 60, feed);
    }
    crew.hire("visitor".to_owned(), 200, Visitor(clients[0].clone()));
}

impl Job for Feed {
    async fn turn(&mut self, site: &Site, _: &mut Rng) -> bool {
        self.publish(site).await;
        while let Some(event) = self.subscription.next().now_or_never() {
            match event.expect("a subscription that goes on") {
                Event::Gap(gap) => {
                    site.count(format_args!("gaps: {:?}", gap.cause()));
                    self.gap_since_latest = true;
                }
                Event::Message(message) => {
                    site.expect_reply("a channel", message.channel(), self.channel.as_bytes());
                    self.receive(site, message.decode().expect("a number"));
                }
            }
        }
        let oldest = self.next.saturating_sub(REMEMBERED);
        self.sent.retain(|&number, sent| number >= oldest || sent.is_owed && number > self.latest);
        // Only an arrival counts as a success.
        false
    }
}

impl Feed {
    async fn publish(&mut self, site: &Site) {
        let (number, at, era) = (self.next, Instant::now(), site.era());
        self.next += 1;
        let call = match self.kind {
            Kind::Shard => self.publisher.spublish(&self.channel, number),
            _ => self.publisher.publish(&self.channel, number),
        };
        let result = site.call("PUBLISH", TIMEOUT, call).await;
        // Cluster nodes pass a message on without promise, so it is owed only if the node that took
        // it has the subscriber. A shard's primary has, but a deposed one still takes messages.
        let is_relayed =
            site.is_cluster && !(self.kind == Kind::Shard && site.is_steady_since(era));
        let is_owed = result.as_ref().is_ok_and(|&receivers| receivers > 0 || !is_relayed);
        let is_denied = result.is_err_and(|error| !error.may_have_run());
        self.sent.insert(number, Sent { at, is_owed, is_denied, has_arrived: false });
    }

    fn receive(&mut self, site: &Site, number: u64) {
        site.count("messages received");
        let name = format!("{:?} feed of {}", self.kind, &self.channel[1..2]);
        let fail = |check| site.violation(check, format_args!("{number} in the {name}"));
        let Some(sent) = self.sent.get_mut(&number) else { return fail("stray message") };
        site.succeeded(&name, sent.at);
        if std::mem::replace(&mut sent.has_arrived, true) {
            return fail("repeated message");
        }
        if sent.is_denied {
            return fail("denied write");
        }
        // One that was relayed, or given up by its publisher, may arrive at any place.
        if !sent.is_owed {
            return;
        }
        if number < self.latest {
            return fail("message out of order");
        }
        for (missing, _) in self.sent.range(self.latest + 1..number).filter(|(_, s)| s.is_owed) {
            if self.gap_since_latest {
                site.count("messages missed at a gap");
            } else {
                site.violation("missing message", format_args!("{missing} in the {name}"));
            }
        }
        (self.latest, self.gap_since_latest) = (number, false);
    }
}

impl Job for Visitor {
    async fn turn(&mut self, site: &Site, random: &mut Rng) -> bool {
        let channel = format!("room:{}", random.u64(..));
        let visit = async {
            let mut room =
                site.call("SUBSCRIBE", TIMEOUT, self.0.subscribe([&channel])).await.ok()?;
            site.call("PUBLISH", TIMEOUT, self.0.publish(&channel, &channel)).await.ok()?;
            let event =
                tokio::time::timeout(Duration::from_millis(300), room.next()).await.ok()??;
            let Event::Message(message) = event else { return None };
            site.expect_reply("a message", message.payload(), channel.as_bytes());
            Some(())
        };
        fickle(site, random, visit).await.flatten().is_some()
    }
}
