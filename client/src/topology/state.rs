//! The nodes that exist, and the one refresh that changes them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::layout::{Layout, Shard};
use super::plan::Plan;
use super::sentinel::Sentinels;
use super::{announcements, cluster, direct, farewell};
use crate::backoff::{Backoff, LONGEST_PAUSE};
use crate::context::Context;
use crate::node::{Health, Node};
use crate::{Address, ConnectionEvent, Error, Result};

/// However much trouble is reported, refreshes are this far apart.
const LEAST_GAP: Duration = Duration::from_millis(25);
/// While a primary is out of reach, a promotion is looked for this often.
const FAILOVER_POLL: Duration = Duration::from_millis(200);

/// What the keeper task needs. It does not hold the topology itself, whose drop ends it.
pub(super) struct State {
    pub(super) context: Arc<Context>,
    /// Empty until discovery first succeeds, and again once closed.
    pub(super) layout: ArcSwapOption<Layout>,
    pub(super) nodes: Mutex<HashMap<Address, Arc<Node>>>,
    /// What `layout` was built from. Its lock merges refreshes: it is held through each.
    last: tokio::sync::Mutex<Option<(Plan, Instant)>>,
    /// The server that a redirect last named, or that was last found demoted.
    pub(super) hint: Mutex<Option<Address>>,
    pub(super) sentinels: Option<Sentinels>,
    pub(super) changes: watch::Sender<()>,
    pub(super) health: Health,
    pub(super) closed: CancellationToken,
}

impl State {
    pub(super) fn new(context: Arc<Context>) -> Self {
        let config = &context.config;
        let sentinels = config
            .sentinel
            .as_ref()
            .map(|sentinel| Sentinels::new(&sentinel.service, &config.seeds));
        Self {
            context,
            layout: ArcSwapOption::empty(),
            nodes: Mutex::default(),
            last: tokio::sync::Mutex::new(None),
            hint: Mutex::new(None),
            sentinels,
            changes: watch::Sender::new(()),
            health: Health::default(),
            closed: CancellationToken::new(),
        }
    }

    /// Whether a refresh is under way, or a redirect is waiting for one.
    pub(super) fn is_unsettled(&self) -> bool {
        self.hint.lock().is_some() || self.last.try_lock().is_err()
    }

    pub(super) fn known(&self, address: &Address) -> Option<Arc<Node>> {
        self.nodes.lock().get(address).cloned()
    }

    pub(super) fn node_at(&self, address: &Address) -> Arc<Node> {
        let mut nodes = self.nodes.lock();
        let node = nodes
            .entry(address.clone())
            .or_insert_with(|| Node::new(&self.context, address.clone()));
        if self.closed.is_cancelled() {
            node.remove();
        }
        node.clone()
    }

    /// Brings the layout up to date, unless a refresh that began after this call has done so.
    pub(super) async fn refresh(&self) -> Result<()> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        if last.as_ref().is_some_and(|(_, began)| *began > asked) {
            return Ok(());
        }
        let began = Instant::now();
        let known = last.as_ref().map(|(plan, _)| plan);
        let Some(plan) = Box::pin(self.discover(known)).await? else { return Ok(()) };
        if known != Some(&plan) {
            self.publish(&plan)?;
        }
        *last = Some((plan, began));
        Ok(())
    }

    async fn discover(&self, last: Option<&Plan>) -> Result<Option<Plan>> {
        let layout = self.layout.load_full();
        let hint = self.hint.lock().take();
        if let Some(sentinels) = &self.sentinels {
            return sentinels.discover(self, layout.as_deref()).await;
        }
        let Some((layout, last)) = layout.zip(last) else {
            return direct::discover(self, None).await.map(Some);
        };
        if layout.is_cluster() {
            return cluster::refresh(self, &layout, last, hint).await.map(Some);
        }
        // A node dials its own address by itself, so only other addresses are worth a search.
        let primary = &layout.shards[0].primary;
        let mut candidates = hint.iter().chain(&self.context.config.seeds);
        let elsewhere = candidates.any(|address| address != primary.address());
        if elsewhere && (hint.is_some() || primary.is_troubled()) {
            return direct::discover(self, hint).await.map(Some);
        }
        Ok(None)
    }

    fn publish(&self, plan: &Plan) -> Result<()> {
        let primaries: HashSet<_> = plan.shards.iter().map(|shard| &shard.primary).collect();
        let was = self.layout.load_full().filter(|_| self.sentinels.is_some());
        let deposed = was.map(|layout| layout.shards[0].primary.clone());
        let deposed = deposed.filter(|node| !primaries.contains(node.address()));
        if let Some(node) = &deposed {
            self.nodes.lock().remove(node.address());
        }

        let node = |address: &Address| {
            let node = self.node_at(address);
            node.set_replica(!primaries.contains(address));
            node
        };
        let shards = plan.shards.iter().map(|shard| Shard {
            primary: node(&shard.primary),
            replicas: shard.replicas.iter().map(node).collect(),
            first_slot: shard.first_slot,
        });
        let layout = Arc::new(Layout { shards: shards.collect(), slots: plan.slots.clone() });
        let listed: HashSet<_> = layout.nodes().map(|node| node.address()).collect();
        let mut nodes = self.nodes.lock();
        if self.closed.is_cancelled() {
            return Err(Error::closed());
        }
        let gone: Vec<_> = nodes.extract_if(|address, _| !listed.contains(address)).collect();
        let old = self.layout.swap(Some(layout.clone()));
        drop(nodes);

        old.inspect(|old| self.announce(old, &layout));
        gone.into_iter().for_each(|(_, node)| farewell::dismiss(node, &self.context, false));
        deposed.into_iter().for_each(|node| farewell::dismiss(node, &self.context, true));
        self.health.clear();
        self.changes.send_replace(());
        Ok(())
    }

    fn announce(&self, old: &Layout, new: &Layout) {
        let telemetry = self.context.telemetry();
        for was in &old.shards {
            let heir = new.shard(Some(was.first_slot)).primary.address();
            // Slots that go to another primary are a reshard.
            if !old.shards.iter().any(|shard| shard.primary.address() == heir)
                && !new.shards.iter().any(|shard| shard.primary.address() == was.primary.address())
            {
                let (from, to) = (was.primary.address().clone(), heir.clone());
                telemetry.announce(ConnectionEvent::Failover { from, to });
            }
        }
        telemetry.announce(ConnectionEvent::LayoutChanged);
    }

    /// Finds the servers, then keeps the layout true.
    pub(super) async fn keep(&self) {
        let config = &self.context.config;
        let mut backoff = Backoff::new(config.retry_delay.min(LONGEST_PAUSE), LONGEST_PAUSE);
        while self.layout.load().is_none() {
            let began = Instant::now();
            if let Err(cause) = self.refresh().await {
                if self.health.failed(began, cause.clone())
                    && let Some(seed) = cause.address().or(config.seeds.first()).cloned()
                {
                    self.context.telemetry().announce(ConnectionEvent::Unreachable(seed, cause));
                }
                tokio::time::sleep(backoff.pause()).await;
            }
        }
        match &self.sentinels {
            Some(sentinels) => {
                tokio::join!(
                    self.follow(),
                    announcements::listen(&self.context, sentinels.known.subscribe())
                );
            }
            None => self.follow().await,
        }
    }

    async fn follow(&self) {
        let mut failed = false;
        while let Some(layout) = self.layout.load_full() {
            let troubled = failed || layout.shards.iter().any(|shard| shard.primary.is_troubled());
            drop(layout);
            let interval =
                if troubled { FAILOVER_POLL } else { self.context.config.refresh_interval };
            let interval = interval.mul_f64(0.75 + fastrand::f64() / 4.0);
            let _ = tokio::time::timeout(interval, self.context.trouble.notified()).await;
            failed = self
                .refresh()
                .await
                .inspect_err(|cause| tracing::debug!(%cause, "refresh failed"))
                .is_err();
            tokio::time::sleep(if failed { FAILOVER_POLL } else { LEAST_GAP }).await;
        }
    }
}
