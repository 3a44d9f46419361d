//! Which nodes exist, and which one serves a request.
//!
//! Callers route against an immutable [`Layout`]; there is no router task.

mod discover;
mod layout;
mod slot;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use arc_swap::{ArcSwapOption, Guard};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::layout::Layout;
pub use self::slot::key_slot;
use crate::background::Background;
use crate::backoff::{Backoff, LONGEST_PAUSE};
use crate::connect::Purpose;
use crate::context::Context;
use crate::link::Link;
use crate::node::{Health, Node};
use crate::{Address, Error, Result};

pub(crate) struct Topology {
    state: Arc<State>,
    keeper: Background,
}

/// What the keeper task needs. It does not hold the topology itself, whose drop ends it.
struct State {
    context: Arc<Context>,
    /// Empty until discovery first succeeds, and again once closed.
    layout: ArcSwapOption<Layout>,
    nodes: Mutex<HashMap<Address, Arc<Node>>>,
    changes: watch::Sender<()>,
    health: Health,
    closed: CancellationToken,
}

impl State {
    fn node_at(&self, address: &Address) -> Arc<Node> {
        let mut nodes = self.nodes.lock();
        let new = || Node::new(&self.context, address.clone(), Purpose::Primary);
        nodes.entry(address.clone()).or_insert_with(new).clone()
    }

    async fn refresh(&self) -> Result<()> {
        let layout = Arc::new(discover::layout(self).await?);
        for shard in &layout.shards {
            shard.primary.warm_up().await?;
        }
        self.layout.store(Some(layout));
        self.health.clear();
        self.changes.send_replace(());
        Ok(())
    }
}

impl Topology {
    pub(crate) fn new(context: Arc<Context>) -> Arc<Self> {
        let state = State {
            context,
            layout: ArcSwapOption::empty(),
            nodes: Mutex::default(),
            changes: watch::Sender::new(()),
            health: Health::default(),
            closed: CancellationToken::new(),
        };
        Arc::new(Self { state: Arc::new(state), keeper: Background::default() })
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.state.context
    }

    /// Finds the servers now, with one attempt.
    pub(crate) async fn connect(&self) -> Result<()> {
        self.state.refresh().await
    }

    /// Makes sure that a task is finding the servers.
    pub(crate) fn keep(&self) -> Result<()> {
        if self.state.closed.is_cancelled() {
            return Err(Error::closed());
        }
        self.keeper.ensure(|| {
            self.state.health.clear();
            keep(self.state.clone())
        })
    }

    #[inline]
    pub(crate) fn current(&self) -> Guard<Option<Arc<Layout>>> {
        self.state.layout.load()
    }

    /// The layout, waiting for a lazily started client to find one.
    pub(crate) async fn layout(&self, give_up: Instant) -> Result<Arc<Layout>> {
        let ready = || match self.state.layout.load_full() {
            Some(layout) => Ok(Some(layout)),
            None => self.keep().map(|()| None),
        };
        self.state.health.wait_for(self.context().config.timeout, give_up, ready).await
    }

    /// Signals each new layout.
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.state.changes.subscribe()
    }

    /// The node at an address that a server named, which the layout need not list yet.
    pub(crate) fn node_at(&self, announced: Address) -> Arc<Node> {
        self.state.node_at(&self.context().config.map_address(announced))
    }

    /// The node that opened `link`.
    pub(crate) fn node_of(&self, link: &Link) -> Arc<Node> {
        self.state.node_at(&link.address)
    }

    /// Acts on the news that `node` has become a replica.
    pub(crate) fn demoted(&self, node: &Node) {
        node.redial();
        self.suspect();
    }

    /// Asks for the layout to be checked soon.
    pub(crate) fn suspect(&self) {
        self.context().trouble.notify_one();
    }

    /// Refuses new work, gives what is in flight one timeout to finish, and closes every link.
    pub(crate) async fn close(&self) {
        self.state.closed.cancel();
        self.keeper.stop();
        self.state.layout.store(None);
        self.state.health.clear();
        let links: Vec<_> =
            self.state.nodes.lock().values().flat_map(|node| node.remove()).collect();
        links.iter().for_each(|link| link.drain(Error::closed()));
        let ended = join_all(links.iter().map(|link| link.ended.cancelled()));
        let _ = tokio::time::timeout(self.context().config.timeout, ended).await;
        links.iter().for_each(|link| link.abort(Error::closed()));
    }
}

async fn keep(state: Arc<State>) {
    let mut backoff =
        Backoff::new(state.context.config.retry_delay.min(LONGEST_PAUSE), LONGEST_PAUSE);
    while state.layout.load().is_none() {
        let began = Instant::now();
        if let Err(cause) = state.refresh().await {
            state.health.failed(began, cause);
            tokio::time::sleep(backoff.pause()).await;
        }
    }
}
