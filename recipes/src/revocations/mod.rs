//! A list of tokens that must be refused although they have not expired.

mod builder;
mod lookup;
mod standing;
mod store;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::future::BoxFuture;
use respire::internal::Coalescer;
use respire::{Client, Key, Result, Script};
use sha2::{Digest, Sha256};

pub use self::builder::RevocationsBuilder;
use self::lookup::{Entry, Lookup};
pub use self::standing::TokenStanding;
use self::store::Store;
use crate::eviction;
use crate::script::script;
use crate::span::millis;
use crate::token::hex;

static SWEEP: Script<u64> = script!("sweep.lua");

const SWEEP_EVERY_MILLIS: u64 = 10 * 60 * 1000;

/// What an eviction would do.
const HARM: &str = "forget that a token was revoked";

/// Revoked tokens, each remembered by its hash until some time after it expires.
///
/// ```no_run
/// # async fn example(redis: respire::Client, jti: &str, exp: std::time::SystemTime) -> respire::Result<()> {
/// let revocations = respire_recipes::Revocations::start(&redis, "api").await?;
/// revocations.revoke(jti, exp).await?;
/// assert!(!revocations.check(jti).await.allowed());
/// # Ok(()) }
/// ```
///
/// Name a signed token by an id inside it, such as a JWT's `jti`: its holder can often write the
/// whole token in another way that still verifies.
#[derive(Clone, Debug)]
pub struct Revocations {
    lookups: Coalescer<Lookup>,
    base: Key,
    store: Store,
    accepts_eviction: bool,
    /// When a check next sweeps, in case nothing more is revoked.
    next_sweep: Arc<AtomicU64>,
}

impl Revocations {
    /// The list of this name, with default settings. Fails if a server may evict any key, or does
    /// not say. The `volatile-*` policies are safe.
    pub async fn start(redis: &Client, name: impl Into<String>) -> Result<Self> {
        Self::builder(redis, name).start().await
    }

    /// The list of this name, with settings still to be chosen.
    pub fn builder(redis: &Client, name: impl Into<String>) -> RevocationsBuilder {
        RevocationsBuilder::new(redis, name.into())
    }

    /// Revokes a token that is valid until `expires_at`. A repeat never shortens the entry.
    ///
    /// If the server has changed to an `allkeys-*` policy since the start, the entry is stored and
    /// the call fails, unless that risk was [accepted](RevocationsBuilder::accept_eviction).
    pub async fn revoke(&self, token: impl AsRef<[u8]>, expires_at: SystemTime) -> Result<()> {
        let (key, other) = self.keys(token.as_ref());
        let policy = self.store.clone().write(key, expires_at).await?;
        if let Some(key) = other {
            self.store.clone().write(key, expires_at).await?;
        }
        // Some servers that gave their policy at the start do not give it to a script.
        if policy.starts_with("allkeys-") && !self.accepts_eviction {
            return Err(eviction::refusal("the server", &policy, HARM));
        }
        Ok(())
    }

    /// Whether a token may be used. It may not if Redis cannot say.
    ///
    /// Checks that wait at the same moment on this list or its clones share one command.
    pub async fn check(&self, token: impl AsRef<[u8]>) -> TokenStanding {
        self.sweep_when_due();
        let (key, other) = self.keys(token.as_ref());
        let is_revoked = match (self.exists(key).await, other) {
            (Ok(false), Some(key)) => self.exists(key).await,
            (is_revoked, _) => is_revoked,
        };
        match is_revoked {
            Ok(false) => TokenStanding::Clear,
            Ok(true) => TokenStanding::Revoked,
            Err(error) => TokenStanding::Unknown(error),
        }
    }

    fn new(base: Key, store: Store, accepts_eviction: bool) -> Self {
        Self {
            lookups: Coalescer::new(&store.redis, Lookup),
            base,
            store,
            accepts_eviction,
            next_sweep: Arc::default(),
        }
    }

    async fn exists(&self, key: Key) -> Result<bool> {
        Ok(match self.lookups.call(key, None).await? {
            Entry::Missing => false,
            Entry::Expiring => true,
            Entry::Pinned { until, .. } if unix_millis() < until => true,
            // Its time seems to be over, but the server's clock decides.
            Entry::Pinned { key, .. } => {
                let redis = self.lookups.client();
                sweep(redis, key.as_str()).await?;
                redis.mget([key]).await?.iter().any(Option::is_some)
            }
        })
    }

    fn sweep_when_due(&self) {
        let now = unix_millis();
        let postpone = |due| (due <= now).then_some(now + SWEEP_EVERY_MILLIS);
        if self.next_sweep.fetch_update(Relaxed, Relaxed, postpone).is_ok() {
            self.store.cleanup.sweep_soon();
        }
    }

    /// The token's key and, if it may be a `Uuid`'s bytes, that of the UUID's usual text. A token
    /// that is revoked in one form is then refused in the other.
    fn keys(&self, token: &[u8]) -> (Key, Option<Key>) {
        // A space that a validator ignores must not make a revoked token look new.
        let key = |token: &[u8]| self.base.part(hex(&Sha256::digest(token.trim_ascii())));
        // A UUID's ninth byte is never ASCII.
        let as_text = (token.len() == 16 && !token.is_ascii())
            .then(|| [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&token[group])).join("-"));
        (key(token), as_text.map(|text| key(text.as_bytes())))
    }
}

fn sweep<'a>(redis: &'a Client, key: &'a str) -> BoxFuture<'a, Result<u64>> {
    Box::pin(redis.eval(&SWEEP, [key], ()).idempotent())
}

fn unix_millis() -> u64 {
    millis(UNIX_EPOCH.elapsed().unwrap_or_default())
}
