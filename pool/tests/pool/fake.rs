use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use respire_pool::{Config, Manager, Pool, Pooled};
use tokio::time::sleep;

/// Connections are numbered from zero; those below a `*_below` mark have that fault.
#[derive(Default)]
pub(crate) struct Fake {
    pub(crate) latency: Mutex<Duration>,
    pub(crate) refusing: AtomicBool,
    pub(crate) panicking: AtomicBool,
    pub(crate) broken_below: AtomicUsize,
    pub(crate) failing_below: AtomicUsize,
    pub(crate) silent_below: AtomicUsize,
    pub(crate) dials: AtomicUsize,
    pub(crate) checks: AtomicUsize,
    pub(crate) most_alive: AtomicUsize,
    /// Cloned into every connection.
    pub(crate) token: Arc<()>,
}

#[derive(Debug)]
pub(crate) struct Connection {
    pub(crate) id: usize,
    _token: Arc<()>,
}

impl Fake {
    pub(crate) fn alive(&self) -> usize {
        Arc::strong_count(&self.token) - 1
    }

    async fn round_trip(&self) {
        let latency = *self.latency.lock();
        if !latency.is_zero() {
            sleep(latency).await;
        }
    }
}

impl Manager for Fake {
    type Connection = Connection;
    type Error = io::Error;

    async fn connect(&self) -> io::Result<Connection> {
        let connection =
            Connection { id: self.dials.fetch_add(1, SeqCst), _token: self.token.clone() };
        self.most_alive.fetch_max(self.alive(), SeqCst);
        self.round_trip().await;
        assert!(!self.panicking.load(SeqCst), "scripted panic");
        if self.refusing.load(SeqCst) {
            Err(io::Error::other("refused by the fake"))
        } else {
            Ok(connection)
        }
    }

    async fn check(&self, connection: &mut Connection) -> io::Result<()> {
        self.checks.fetch_add(1, SeqCst);
        if connection.id < self.silent_below.load(SeqCst) {
            std::future::pending::<()>().await;
        }
        self.round_trip().await;
        if connection.id < self.failing_below.load(SeqCst) {
            Err(io::Error::other("reset"))
        } else {
            Ok(())
        }
    }

    fn is_reusable(&self, connection: &Connection) -> bool {
        assert!(!self.panicking.load(SeqCst), "scripted panic");
        connection.id >= self.broken_below.load(SeqCst)
    }
}

pub(crate) fn pool(config: Config) -> Pool<Fake> {
    Pool::new(Fake::default(), config)
}

pub(crate) async fn borrow(pool: &Pool<Fake>, count: usize) -> Vec<Pooled<Fake>> {
    futures_util::future::try_join_all((0..count).map(|_| pool.get())).await.unwrap()
}

pub(crate) const fn ms(n: u64) -> Duration {
    Duration::from_millis(n)
}
