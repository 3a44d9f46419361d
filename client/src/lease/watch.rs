//! Optimistic transactions: WATCH, read, then MULTI/EXEC, again until nothing came between.

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use respire_resp::Args;

use super::tenancy::{Tenancy, Watch};
use crate::backoff::Backoff;
use crate::client::Scope;
use crate::commands::{UNWATCH, WATCH};
use crate::deadline::Deadline;
use crate::dispatch::{self, Attempts, Refusal};
use crate::error::is_error_reply;
use crate::link::{Link, Outcome};
use crate::request::Request;
use crate::{Client, Error, ErrorKind, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(128);

/// The connection that a [`watch`](Client::watch) closure works on. It has every method of
/// [`Client`], and takes one [`multi`](Client::multi).
#[derive(Clone, Debug)]
pub struct Tx(Client);

impl Client {
    /// Runs `body` with `keys` watched, and again whenever one of them changed before its
    /// transaction committed.
    ///
    /// ```no_run
    /// # async fn example(redis: respire::Client) -> respire::Result<()> {
    /// let moved = redis.watch(["{a}:from", "{a}:to"], |tx| async move {
    ///     let balance: Option<i64> = tx.get("{a}:from").decode().await?;
    ///     if balance.unwrap_or(0) < 10 {
    ///         return Ok(None);
    ///     }
    ///     tx.multi((tx.decrby("{a}:from", 10), tx.incrby("{a}:to", 10))).await.map(Some)
    /// }).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// `body` also runs again if the connection is lost before anything can have been written, and
    /// never after a commit. Put its writes in the transaction: others are repeated with it. After
    /// `watch_attempts` conflicts the error's kind is [`Conflict`](ErrorKind::Conflict).
    ///
    /// # Cancellation
    ///
    /// The connection is closed, so no other caller inherits the watch.
    pub fn watch<T, E, F, Fut>(
        &self,
        keys: impl Args,
        mut body: F,
    ) -> impl Future<Output = Result<T, E>>
    where
        F: FnMut(Tx) -> Fut,
        Fut: Future<Output = Result<T, E>>,
        E: From<Error>,
    {
        let mut request = Request::new(&WATCH, WATCH.command());
        if request.command.args(keys).len() == 1 {
            request.command.fail("there is no key to watch");
        }
        let mut rounds = Rounds::new(self, request);
        async move {
            loop {
                let tx = rounds.begin().await?;
                let result = body(tx).await;
                if !rounds.end(result.is_err()).await? {
                    return result;
                }
            }
        }
    }
}

/// The part of `watch` that does not depend on the closure.
struct Rounds<'a> {
    client: &'a Client,
    request: Request,
    tenancy: Arc<Tenancy>,
    conflicts: u32,
    backoff: Backoff,
    /// The budget for riding out lost links and refusals, from the first of them on.
    outage: Option<Attempts>,
}

impl<'a> Rounds<'a> {
    fn new(client: &'a Client, request: Request) -> Self {
        let backoff = Backoff::new(FIRST_PAUSE, LONGEST_PAUSE);
        Self {
            client,
            request,
            tenancy: Tenancy::new(client, true),
            conflicts: 0,
            backoff,
            outage: None,
        }
    }

    async fn begin(&mut self) -> Result<Tx> {
        if self.client.scope.lease().is_some() {
            let message =
                "would run on another connection than this handle's; call it on the client";
            return Err(Error::usage(message).in_command("WATCH"));
        }
        loop {
            let began = Instant::now();
            let tx = self.handle();
            if let Some(outage) = &self.outage {
                self.request.options.timeout =
                    Some(outage.give_up.saturating_duration_since(began));
            }
            let watched = dispatch::single(&tx, &mut self.request, None).await;
            self.request.options.timeout = None;
            let Err(error) = watched else { return Ok(Tx(tx)) };
            drop(tx);
            if !self.release().set_back || !self.ride_out(began).await {
                return Err(error.maybe_ran(false));
            }
            let refusal =
                error.address().and_then(|from| Refusal::parse(error.message(), from, None));
            if let (Some(Refusal::Ask(importer)), Scope::Routed) = (refusal, &self.client.scope) {
                let importer = self.client.config().map_address(importer);
                self.tenancy = Tenancy::following_ask(importer, &self.request);
            }
        }
    }

    /// Gives the link back, and returns whether the closure is to run again.
    async fn end(&mut self, failed: bool) -> Result<bool> {
        let watch = self.tenancy.update(|watch| watch.spent = true);
        if let Some(bound) = self.tenancy.bound() {
            // UNWATCH would wait behind whatever the closure left in flight.
            let link = &bound.pooled.link;
            if watch.cleared || (!watch.set_back && link.is_idle() && self.unwatch(link).await) {
                bound.pooled.set_dirty(false);
            }
        }
        self.release();
        if !watch.conflict {
            let harmless = failed && watch.set_back && !watch.wrote && !watch.committing;
            return Ok(harmless && self.ride_out(Instant::now()).await);
        }
        self.outage = None;
        self.conflicts += 1;
        if self.conflicts >= self.client.config().watch_attempts {
            let message = format!(
                "a watched key changed in each of {} attempts, so the transaction never ran; raise \
                 `watch_attempts`, or use a script",
                self.conflicts
            );
            return Err(Error::new(ErrorKind::Conflict, message).in_command("WATCH"));
        }
        tokio::time::sleep(self.backoff.pause()).await;
        Ok(true)
    }

    fn handle(&self) -> Client {
        self.client.scoped(Scope::Lease(self.tenancy.clone()))
    }

    async fn unwatch(&self, link: &Arc<Link>) -> bool {
        let deadline = Deadline::new(Instant::now(), None, self.client.config().timeout);
        let outcome = link.exchange(&[&UNWATCH.command()], deadline).await;
        matches!(outcome, Outcome::One(reply) if !is_error_reply(&reply))
    }

    /// Ends this round's handles, and returns how it went.
    fn release(&mut self) -> Watch {
        std::mem::replace(&mut self.tenancy, Tenancy::new(self.client, true))
            .update(|watch| watch.over = true)
    }

    async fn ride_out(&mut self, since: Instant) -> bool {
        self.client.core.topology.suspect();
        let new = || Attempts::new(self.client.config(), since, None, Duration::ZERO);
        self.outage.get_or_insert_with(new).next(self.client.telemetry()).await
    }
}

impl Drop for Rounds<'_> {
    fn drop(&mut self) {
        self.tenancy.update(|watch| watch.over = true);
    }
}

impl Deref for Tx {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.0
    }
}
