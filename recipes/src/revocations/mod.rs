//! A list of tokens that must be refused although they have not expired.

mod builder;
mod standing;

use std::time::{SystemTime, UNIX_EPOCH};

use respire::{Client, Key, Result, Script};
use sha2::{Digest, Sha256};

pub use self::builder::RevocationsBuilder;
pub use self::standing::TokenStanding;
use crate::script::script;
use crate::span::millis;

static REVOKE: Script<()> = script!("revoke.lua");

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
    redis: Client,
    base: Key,
    margin_millis: u64,
}

impl Revocations {
    /// The list of this name, with default settings. Fails if a server may evict keys.
    pub async fn start(redis: &Client, name: impl Into<String>) -> Result<Self> {
        Self::builder(redis, name).start().await
    }

    /// The list of this name, with settings still to be chosen.
    pub fn builder(redis: &Client, name: impl Into<String>) -> RevocationsBuilder {
        RevocationsBuilder::new(redis, name.into())
    }

    /// Revokes a token that is valid until `expires_at`. A repeat never shortens the entry.
    pub async fn revoke(&self, token: impl AsRef<[u8]>, expires_at: SystemTime) -> Result<()> {
        let since = |start| millis(expires_at.duration_since(start).unwrap_or_default());
        let args = [since(UNIX_EPOCH), since(SystemTime::now()), self.margin_millis];
        self.redis.eval(&REVOKE, [self.key(token.as_ref())], args).idempotent().await
    }

    /// Whether a token may be used. It may not if Redis cannot say.
    pub async fn check(&self, token: impl AsRef<[u8]>) -> TokenStanding {
        match self.redis.exists([self.key(token.as_ref())]).await {
            Ok(0) => TokenStanding::Clear,
            Ok(_) => TokenStanding::Revoked,
            Err(error) => TokenStanding::Unknown(error),
        }
    }

    fn key(&self, token: &[u8]) -> Key {
        // A space that a validator ignores must not make a revoked token look new.
        self.base.part(format!("{:x}", Sha256::digest(token.trim_ascii())))
    }
}
