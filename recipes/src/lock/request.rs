//! What one contender sends to the server.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use respire::{Error, ErrorKind, Key, Result, Script};
use tokio::time::Instant;

use super::Lock;
use crate::script::script;
use crate::span::millis;
use crate::token::random_hex;

/// Gives the fencing number if the lock is the token's, or was until this step released it.
static SCRIPT: Script<Option<u64>> = script!("lock.lua");

const LONGEST_REPLICATION: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Try,
    /// Like `Try`, and takes or keeps a place among the waiters.
    Queue,
    Renew,
    Release,
}

/// A lock, and the token under which one contender asks for it.
pub(super) struct Contender {
    pub(super) lock: Lock,
    pub(super) token: String,
    keys: [Key; 5],
    /// A request for the lock went unanswered, so it may yet arrive after the release.
    unanswered: AtomicBool,
}

impl Contender {
    pub(super) fn new(lock: &Lock) -> Result<Self> {
        let token = random_hex::<16>()?;
        let key = lock.key();
        let keys = [
            key.clone(),
            key.part("fence"),
            key.part("queue"),
            key.part("places"),
            key.part("ended").part(&token),
        ];
        Ok(Self { lock: lock.clone(), token, keys, unanswered: AtomicBool::new(false) })
    }

    pub(super) fn key(&self) -> &Key {
        &self.keys[0]
    }

    /// Where the server announces that it is this contender's turn.
    pub(super) fn channel(&self) -> Key {
        self.key().part("turn").part(&self.token)
    }

    pub(super) fn is_unanswered(&self) -> bool {
        self.unanswered.load(Relaxed)
    }

    /// Asks for the lock, and gives its fencing number if it was granted.
    pub(super) async fn ask(&self, step: Step) -> Result<Option<u64>> {
        // Set first, so that it stays set if this is cancelled.
        let earlier = self.unanswered.swap(true, Relaxed);
        let (result, resent) = self.send(step, self.lock.ttl).await;
        let open = resent || result.as_ref().is_err_and(Error::may_have_run);
        self.unanswered.store(earlier || open, Relaxed);
        result
    }

    /// Makes the lease last at least `lease` from now. False if the lock is no longer ours.
    pub(super) async fn renew(&self, lease: Duration) -> Result<bool> {
        Ok(self.send(Step::Renew, lease).await.0?.is_some())
    }

    /// Gives up the lock or the place in the queue. False if the lock is known not to have been ours.
    pub(super) async fn release(&self) -> Result<bool> {
        let (result, resent) = self.send(Step::Release, Duration::ZERO).await;
        Ok(result?.is_some() || resent)
    }

    /// Also says whether a first copy of the request lost its reply, which the client's own
    /// retries would hide. Both copies share one deadline.
    async fn send(&self, step: Step, lease: Duration) -> (Result<Option<u64>>, bool) {
        let start = Instant::now();
        let result = self.exchange(step, lease, None).await;
        let left = self.lock.redis.default_timeout().saturating_sub(start.elapsed());
        match result {
            Err(lost)
                if lost.kind() == ErrorKind::Connection
                    && lost.may_have_run()
                    && !left.is_zero() =>
            {
                let result = self.exchange(step, lease, Some(left)).await;
                // The first copy may have run, even if the second did not.
                (result.map_err(|error| if error.may_have_run() { error } else { lost }), true)
            }
            result => (result, false),
        }
    }

    async fn exchange(
        &self,
        step: Step,
        lease: Duration,
        resend_within: Option<Duration>,
    ) -> Result<Option<u64>> {
        let Lock { redis, replicas, ttl, .. } = &self.lock;
        let word = match step {
            Step::Try => "try",
            Step::Queue => "queue",
            Step::Renew => "renew",
            Step::Release if self.is_unanswered() => "revoke",
            Step::Release => "release",
        };
        // While a slot is moving, only a script with a single key is sure to be served.
        let keys = if step == Step::Renew { &self.keys[..1] } else { &self.keys[..] };
        let call = redis.eval(&SCRIPT, keys, (word, &self.token, millis(lease)));
        if *replicas == 0 || step == Step::Release {
            return match resend_within {
                Some(left) => call.idempotent().timeout(left).await,
                None => call.await,
            };
        }
        let patience = replication_time(*ttl);
        let batch = redis.pipeline((call, redis.wait(*replicas, patience)));
        let (fence, copies) = match resend_within {
            Some(left) => batch.idempotent().timeout(left.saturating_add(patience)).await?,
            None => batch.await?,
        };
        if fence.is_some() && copies.replicas < *replicas {
            let (key, copies) = (self.key(), copies.replicas);
            let message =
                format!("{copies} of {replicas} replicas acknowledged {key} within {patience:?}");
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        Ok(fence)
    }
}

fn replication_time(ttl: Duration) -> Duration {
    (ttl / 3).min(LONGEST_REPLICATION)
}

#[test]
fn replicas_get_a_third_of_the_ttl_and_at_most_a_second() {
    let time = |ttl| replication_time(Duration::from_millis(ttl)).as_millis();
    assert_eq!([2_997, 3_003].map(time), [999, 1_000]);
}
