//! One server: its shared links, its pool and its circuit breaker.

mod exclusive;
mod health;
mod lane;
mod retry_links;
mod stats;
mod write_pause;

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use respire_pool::Pool;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub(crate) use self::exclusive::PooledLink;
use self::exclusive::Supplier;
pub(crate) use self::health::Health;
use self::lane::Lane;
pub(crate) use self::retry_links::RetryLink;
use self::retry_links::RetryLinks;
pub use self::stats::{NodeState, NodeStats};
use self::write_pause::WritePause;
use crate::config::Config;
use crate::net::connect::{Connection, Purpose};
use crate::net::context::Context;
use crate::net::link::Link;
use crate::net::runtime::{timeout_at, within};
use crate::{Address, ConnectionEvent, Error, ErrorKind, Result};

/// A node opens no connection until it is used.
pub(crate) struct Node {
    remote: Arc<Remote>,
    lanes: Box<[Lane]>,
    write_pause: WritePause,
    pool: OnceLock<Pool<Supplier>>,
    retry_links: RetryLinks,
    deposed: AtomicBool,
    tracking_nodes: Mutex<Vec<Weak<Node>>>,
}

/// What a node's tasks need. They do not hold the node itself, whose drop ends them.
struct Remote {
    context: Arc<Context>,
    address: Address,
    /// The layout lists it as a replica.
    replica: AtomicBool,
    is_for_tracking: bool,
    health: Health,
    was_primary: AtomicBool,
    /// Pooled links from an earlier generation are not used again.
    generation: AtomicU64,
    pooled: Mutex<Vec<Weak<Link>>>,
    removed: CancellationToken,
}

impl Remote {
    async fn dial(&self) -> Result<Connection> {
        let purpose = if self.replica.load(Relaxed) { Purpose::Replica } else { Purpose::Primary };
        self.context.dialer.dial(&self.address, purpose).await
    }

    /// The settings of a shared link.
    fn link_config(&self) -> Cow<'_, Config> {
        let mut config = Cow::Borrowed(&*self.context.config);
        if self.is_for_tracking {
            // A cache trusts this link's silence, so a ping and the wait for it fit in one heartbeat.
            let half = config.heartbeat / 2;
            let config = config.to_mut();
            (config.heartbeat, config.timeout) = (half, config.timeout.min(half));
        } else if self.replica.load(Relaxed) {
            // Reads that a hung replica has taken need time left to ask the primary.
            config.to_mut().timeout /= 2;
        }
        config
    }

    fn announce(&self, event: ConnectionEvent) {
        // An error on the tracking connection fails no call, so it is not reported as the node's.
        if !self.is_for_tracking {
            self.context.telemetry().announce(event);
        }
    }

    /// Remembers a pooled link, so that it can be closed while it is out of the pool.
    fn lent(&self, link: &Arc<Link>) {
        let mut pooled = self.pooled.lock();
        if pooled.len() == pooled.capacity() {
            pooled.retain(|link| link.strong_count() > 0);
        }
        pooled.push(Arc::downgrade(link));
        if self.removed.is_cancelled() {
            link.abort(removed());
        }
    }
}

impl Node {
    pub(crate) fn new(context: &Arc<Context>, address: Address) -> Arc<Self> {
        Self::unconnected(context, address, false)
    }

    fn unconnected(context: &Arc<Context>, address: Address, is_for_tracking: bool) -> Arc<Self> {
        let lanes = if is_for_tracking { 1 } else { context.config.links };
        let remote = Arc::new(Remote {
            context: context.clone(),
            address,
            replica: AtomicBool::new(false),
            is_for_tracking,
            health: Health::default(),
            was_primary: AtomicBool::new(false),
            generation: AtomicU64::new(0),
            pooled: Mutex::default(),
            removed: CancellationToken::new(),
        });
        Arc::new(Self {
            remote,
            lanes: (0..lanes).map(|_| Lane::default()).collect(),
            write_pause: WritePause::default(),
            pool: OnceLock::new(),
            retry_links: RetryLinks::default(),
            deposed: AtomicBool::new(false),
            tracking_nodes: Mutex::default(),
        })
    }

    /// The same primary again, with one link and a circuit breaker of its own.
    ///
    /// It dials again when this node does, and is removed with it or when it becomes a replica.
    pub(crate) fn tracking_node(&self) -> Arc<Self> {
        let tracking_node = Self::unconnected(&self.remote.context, self.address().clone(), true);
        let mut tracking_nodes = self.tracking_nodes.lock();
        tracking_nodes.retain(|tracking_node| tracking_node.strong_count() > 0);
        tracking_nodes.push(Arc::downgrade(&tracking_node));
        if self.is_removed() || self.remote.replica.load(Relaxed) {
            tracking_node.remove();
        }
        tracking_node
    }

    fn tracking_nodes(&self) -> Vec<Arc<Self>> {
        self.tracking_nodes.lock().iter().filter_map(Weak::upgrade).collect()
    }

    fn remove_tracking_nodes(&self) -> Vec<Arc<Link>> {
        self.tracking_nodes().iter().flat_map(|tracking_node| tracking_node.remove().0).collect()
    }

    pub(crate) fn is_removed(&self) -> bool {
        self.remote.removed.is_cancelled()
    }

    /// Why the last attempt to connect failed, if it did.
    pub(crate) fn outage(&self) -> Option<Error> {
        self.remote.health.outage().map(|(_, cause)| cause)
    }

    pub(crate) fn address(&self) -> &Address {
        &self.remote.address
    }

    /// Whether this node has ever led to a server that takes writes.
    pub(crate) fn was_primary(&self) -> bool {
        self.remote.was_primary.load(Relaxed)
    }

    pub(crate) fn set_was_primary(&self) {
        self.remote.was_primary.store(true, Relaxed);
    }

    /// A replica's links begin differently, so a change of role replaces them.
    pub(crate) fn set_replica(&self, replica: bool) {
        if self.remote.replica.swap(replica, Relaxed) != replica {
            self.remove_tracking_nodes().iter().for_each(|link| link.drain(removed()));
            self.redial();
        }
    }

    /// Whether a failover replaced this primary while it was still answering. What a blocked call
    /// has not had from it by then was not taken from the data that lives on.
    pub(crate) fn is_deposed(&self) -> bool {
        self.deposed.load(Relaxed)
    }

    pub(crate) fn set_deposed(&self) {
        self.deposed.store(true, Relaxed);
    }

    /// Whether the node is in use and has no open link.
    pub(crate) fn is_troubled(&self) -> bool {
        self.lanes.iter().any(Lane::is_kept) && self.open_link().is_none()
    }

    /// Any shared link that is open now.
    pub(crate) fn open_link(&self) -> Option<Arc<Link>> {
        self.lanes.iter().find_map(Lane::open_link)
    }

    /// This thread's link if it is open. If not, one is dialled in the background.
    pub(crate) fn connected(&self) -> Option<Arc<Link>> {
        let link = self.lane().open_link();
        if link.is_none() && !self.is_removed() {
            let _ = self.lane().keep(&self.remote);
        }
        link
    }

    /// Takes a connection that discovery opened as the first shared link.
    pub(crate) fn adopt(&self, connection: Connection) -> Result<()> {
        self.lane().adopt(&self.remote, connection)
    }

    /// Each thread keeps to one lane, so that threads on different lanes share no lock.
    #[inline]
    fn lane(&self) -> &Lane {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));
        match &*self.lanes {
            [only] => only,
            lanes => &lanes[THREAD.with(|thread| thread % lanes.len())],
        }
    }

    /// The current shared link, which may have failed. `None` while writes are held back, so that
    /// every call takes the way on which reads are told from writes.
    #[inline(always)]
    pub(crate) fn current_link(&self) -> Option<Arc<Link>> {
        if self.write_pause.is_on.load(Relaxed) {
            return None;
        }
        self.lane().link.load_full()
    }

    /// A shared link that is open, waiting through a short outage.
    pub(crate) async fn link(&self, give_up: Instant) -> Result<Arc<Link>> {
        let lane = self.lane();
        if let Some(link) = lane.open_link() {
            return Ok(link);
        }
        let ready = || {
            if self.is_removed() {
                return Err(removed());
            }
            lane.keep(&self.remote).map(|()| lane.open_link())
        };
        let timeout = self.remote.context.config.timeout;
        let link = self.remote.health.wait_for(timeout, give_up, ready).await;
        link.map_err(|error| error.at(self.address()))
    }

    /// A link from the pool, for one owner.
    pub(crate) async fn checkout(&self, give_up: Instant) -> Result<PooledLink> {
        // The task that keeps the shared link is what notices an outage and its end.
        self.link(give_up).await?;
        let config = &self.remote.context.config;
        let pool = self.pool();
        let checkout =
            match timeout_at(give_up, within(self.remote.context.runtime(), pool.get())).await {
                Ok(checkout) => {
                    checkout.map_err(|error| exclusive::checkout_error(error, config.pool_max_open))
                }
                Err(_) if pool.stats().in_use >= config.pool_max_open => {
                    Err(exclusive::exhausted(config.pool_max_open))
                }
                Err(_) => {
                    let message = "no connection within the deadline";
                    Err(match self.remote.context.dialer.last_failure(self.address()) {
                        Some(cause) => cause.with_kind(ErrorKind::Timeout).context(message),
                        None => Error::new(ErrorKind::Timeout, message),
                    })
                }
            };
        checkout.map_err(|error| error.at(self.address()))
    }

    /// Opens the pool's minimum of idle links.
    pub(crate) async fn warm_up(&self) -> Result<()> {
        let config = &self.remote.context.config;
        if config.pool_min_idle == 0 {
            return Ok(());
        }
        let warmed = within(self.remote.context.runtime(), self.pool().warm_up()).await;
        warmed.map_err(|error| exclusive::checkout_error(error, config.pool_max_open))
    }

    fn pool(&self) -> &Pool<Supplier> {
        self.pool.get_or_init(|| exclusive::pool(&self.remote))
    }

    /// Keeps what follows on the shared links behind whatever has reached the server by now.
    pub(crate) fn fence(&self) {
        self.lanes.iter().filter_map(Lane::open_link).for_each(|link| link.fence());
    }

    /// Dials again, since the name may lead elsewhere by now. Links serve until they are replaced.
    pub(crate) fn redial(&self) {
        self.remote.generation.fetch_add(1, Relaxed);
        for link in self.lanes.iter().filter_map(|lane| lane.link.load_full()) {
            link.retired.cancel();
        }
        self.tracking_nodes().iter().for_each(|tracking_node| tracking_node.redial());
    }

    /// Takes the node out of use for good, and hands over its shared and its pooled links to be
    /// drained or aborted.
    pub(crate) fn remove(&self) -> (Vec<Arc<Link>>, Vec<Arc<Link>>) {
        self.remote.removed.cancel();
        let shared =
            self.lanes.iter().filter_map(Lane::stop).chain(self.remove_tracking_nodes()).collect();
        self.remote.health.clear();
        if let Some(pool) = self.pool.get() {
            pool.close();
        }
        (shared, self.remote.pooled.lock().iter().filter_map(Weak::upgrade).collect())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let (shared, pooled) = self.remove();
        shared.iter().chain(&pooled).for_each(|link| link.drain(removed()));
    }
}

pub(crate) fn removed() -> Error {
    Error::new(ErrorKind::Connection, "the server is no longer in use")
}
