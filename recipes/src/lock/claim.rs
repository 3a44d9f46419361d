//! The duty to give back whatever a contender has on the server.

use std::sync::Arc;
use std::time::Duration;

use respire::{Error, ErrorKind, Result};
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep, timeout};

use super::Lock;
use super::request::{Contender, Step};
use super::term::{self, Term};

/// How long a release is tried in the background, unless the `ttl` is longer.
const PERSISTENCE: Duration = Duration::from_secs(30);

pub(super) struct Grant {
    pub(super) fence: u64,
    /// A moment before the server began the lease.
    pub(super) asked: Instant,
    pub(super) term: Term,
}

/// Releases in the background when it is dropped, unless nothing is owed.
pub(super) struct Claim {
    pub(super) contender: Arc<Contender>,
    pub(super) runtime: Handle,
    owed: bool,
}

impl Claim {
    pub(super) fn new(lock: &Lock) -> Result<Self> {
        lock.name.bytes()?;
        term::check(lock.ttl, ErrorKind::Config)?;
        let runtime = Handle::try_current().map_err(|_| {
            Error::new(ErrorKind::Usage, "a lock must be acquired inside a tokio runtime")
        })?;
        Ok(Self { contender: Arc::new(Contender::new(lock)?), runtime, owed: false })
    }

    pub(super) async fn attempt(&mut self, step: Step) -> Result<Option<Grant>> {
        self.owed = true;
        let asked = Instant::now();
        let Some(fence) = self.contender.ask(step).await? else {
            self.owed = step == Step::Queue || self.contender.is_unanswered();
            return Ok(None);
        };
        let ttl = self.contender.lock.ttl;
        let term = Term::new(asked, ttl);
        if term.remaining().is_zero() {
            let (key, took) = (self.contender.key(), asked.elapsed());
            let message = format!("acquiring {key} took {took:?}, too long for a ttl of {ttl:?}");
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        Ok(Some(Grant { fence, asked, term }))
    }

    pub(super) async fn release(&mut self) -> Result<bool> {
        let was_ours = self.contender.release().await?;
        self.owed = false;
        Ok(was_ours)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.owed {
            let contender = self.contender.clone();
            let runtime = Handle::try_current().unwrap_or_else(|_| self.runtime.clone());
            runtime.spawn(async move {
                timeout(contender.lock.ttl.max(PERSISTENCE), keep_releasing(&contender)).await
            });
        }
    }
}

async fn keep_releasing(contender: &Contender) {
    let mut pause = Duration::from_millis(50);
    while let Err(error) = contender.release().await {
        tracing::debug!(lock = %contender.key(), %error, "could not release a lock");
        if matches!(error.kind(), ErrorKind::Closed | ErrorKind::Config)
            || matches!(error.code(), Some("NOPERM" | "WRONGTYPE"))
        {
            return;
        }
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_secs(1));
    }
}
