//! Tells the hub where topics belong, and dials for it.

use std::sync::Arc;

use futures_core::Stream;
use futures_util::stream;
use respire_pubsub::{
    Connection, Connector, Hub, Kind, Options, Placement, Renewal, Topic, Trouble,
};
use respire_resp::Command;

use crate::connect::{Purpose, Transport};
use crate::topology::{Layout, Topology, key_slot};
use crate::{Address, Error, Result};

/// How the channels of keyspace notifications begin.
const NODE_LOCAL: [&[u8]; 4] = [b"__keyspace@", b"__keyevent@", b"__subkeyspace", b"__subkeyevent"];

pub(crate) fn hub(topology: &Arc<Topology>) -> Hub {
    let config = &topology.context().config;
    let options = Options::default()
        .timeout(config.timeout)
        // Later than the dialer's own deadline, whose error names the stage.
        .connect_timeout(config.connect_timeout * 2)
        .heartbeat(config.heartbeat)
        .buffer(config.subscription_buffer)
        .limits(config.limits);
    Hub::new(Servers(topology.clone()), options)
}

struct Servers(Arc<Topology>);

struct Snapshot {
    layout: Arc<Layout>,
    primaries: Vec<Address>,
}

impl Connector for Servers {
    type Node = Address;
    type Layout = Snapshot;
    type Io = Transport;
    type Error = Error;

    fn layouts(&self) -> impl Stream<Item = Result<Snapshot>> + Send {
        let mut changes = self.0.changes();
        changes.mark_changed();
        stream::unfold(changes, move |mut changes| async move {
            loop {
                // The topology's own task may have died with an earlier runtime.
                self.0.keep().ok()?;
                changes.changed().await.ok()?;
                if let Some(layout) = self.0.current().clone() {
                    let shards = layout.shards.iter();
                    let primaries = shards.map(|shard| shard.primary.address().clone()).collect();
                    return Some((Ok(Snapshot { layout, primaries }), changes));
                }
            }
        })
    }

    fn place<'a>(&self, snapshot: &'a Snapshot, topic: &Topic) -> Placement<'a, Address> {
        let Snapshot { layout, primaries } = snapshot;
        if topic.kind() == Kind::Shard && layout.is_cluster() {
            let slot = key_slot(topic.name());
            Placement::Slot { node: layout.shard(Some(slot)).primary.address(), slot }
        } else if is_node_local(topic.name()) {
            Placement::All(primaries)
        } else if topic.kind() == Kind::Pattern && may_match_node_local(topic.name()) {
            Placement::Mixed { nodes: primaries, is_local: is_node_local }
        } else {
            Placement::Any(primaries)
        }
    }

    async fn connect(&self, address: &Address) -> Result<Connection<Transport>> {
        let opened = self.0.context().dialer.dial(address, Purpose::Primary).await?;
        Ok(Connection::new(opened.stream, opened.server.protocol()).renew_at(opened.renew_at))
    }

    fn is_lasting(&self, error: &Error) -> bool {
        error.is_lasting()
    }

    async fn renew(&self, _: &Address) -> Result<Option<Renewal>> {
        Ok(self.0.context().config.login.credentials().await?.map(|credentials| {
            let mut command = Command::new("AUTH");
            command.arg(credentials.username().unwrap_or("default")).arg(credentials.secret());
            Renewal { command, renew_at: credentials.renew_at() }
        }))
    }

    fn report(&self, _: Trouble<'_, Address>) {
        self.0.suspect();
    }
}

/// Whether a channel is for keyspace notifications, which a node sends only to its own subscribers.
fn is_node_local(channel: &[u8]) -> bool {
    NODE_LOCAL.iter().any(|prefix| channel.starts_with(prefix))
}

/// Goes by what stands before the pattern's first special character.
fn may_match_node_local(pattern: &[u8]) -> bool {
    let literal = pattern.iter().position(|byte| b"*?[\\".contains(byte)).map(|at| &pattern[..at]);
    literal.is_some_and(|literal| NODE_LOCAL.iter().any(|prefix| prefix.starts_with(literal)))
}

#[test]
fn knows_the_patterns_that_may_match_notifications() {
    for pattern in ["*", "__*", "__key*__:*", "*:expired", "[_]_keyspace@0__:a", "\\__keyevent@*"] {
        assert!(may_match_node_local(pattern.as_bytes()), "{pattern}");
    }
    for pattern in ["news", "news*", "__keyboard*", "__key", ""] {
        assert!(!may_match_node_local(pattern.as_bytes()), "{pattern}");
    }
}
