//! What the environment says. The README lists the variables.

use std::env::{self, VarError};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub(crate) struct Settings {
    pub(crate) redis_url: String,
    pub(crate) database: PathBuf,
    pub(crate) address: SocketAddr,
    pub(crate) timeout: Duration,
    pub(crate) period: Duration,
}

impl Settings {
    pub(crate) fn from_environment() -> Result<Self> {
        Ok(Self {
            redis_url: env::var("REDIS_URL").context("set REDIS_URL to the server to use")?,
            database: read("BLOG_DATABASE", "blog.db")?,
            address: read("BLOG_ADDRESS", "127.0.0.1:0")?,
            timeout: duration("BLOG_TIMEOUT", "500ms")?,
            period: duration("BLOG_PERIOD", "5s")?,
        })
    }
}

fn read<T>(name: &str, default: &str) -> Result<T>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static>,
{
    let text = match env::var(name) {
        Err(VarError::NotPresent) => String::new(),
        text => text.with_context(|| format!("cannot read {name}"))?,
    };
    let text = if text.trim().is_empty() { default } else { text.trim() };
    text.parse().with_context(|| format!("{name} must be like {default}, not {text:?}"))
}

fn duration(name: &str, default: &str) -> Result<Duration> {
    let duration = read::<humantime::Duration>(name, default)?;
    ensure!(!duration.is_zero(), "{name} cannot be zero");
    Ok(duration.into())
}
