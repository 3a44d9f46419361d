//! Argon2id with a random salt. A hash names its own costs, so they can be raised later.

use anyhow::Result;
use argon2::password_hash::rand_core::OsRng;
use argon2::password_hash::{Error, SaltString};
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

/// Each hash takes a core and 19 MiB.
static AT_ONCE: Semaphore = Semaphore::const_new(4);

pub(crate) async fn hash(password: String) -> Result<String> {
    in_turn(move || {
        let salt = SaltString::generate(OsRng);
        Ok(Argon2::default().hash_password(password.as_bytes(), &salt)?.to_string())
    })
    .await
}

pub(crate) async fn matches(password: String, hash: String) -> Result<bool> {
    in_turn(move || {
        match Argon2::default().verify_password(password.as_bytes(), &PasswordHash::new(&hash)?) {
            Err(Error::Password) => Ok(false),
            verdict => Ok(verdict.map(|()| true)?),
        }
    })
    .await
}

async fn in_turn<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let turn = AT_ONCE.acquire().await?;
    spawn_blocking(move || {
        let _turn = turn;
        work()
    })
    .await?
}
