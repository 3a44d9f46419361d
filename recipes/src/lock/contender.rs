//! What one contender sends to the server.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join;
use respire::{Error, ErrorKind, Result};
use tokio::time::{Instant, sleep};

use super::resource::{Kind, Resource};
use super::steps::{self, Coalescers, Reply};
use crate::eviction;
use crate::merged::only_answer;
use crate::span::millis;
use crate::token::random_hex;

const LONGEST_REPLICATION: Duration = Duration::from_secs(1);

/// A renewal of several keys that takes this long may be held up by a slot that is moving.
const SLOW_RENEWAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Try,
    /// Like `Try`, and takes or keeps a place among the waiters.
    Queue,
    Renew,
    Release,
}

pub(super) enum Answer {
    /// With the fencing number, if the step asked for a lease.
    Yes(u64),
    No {
        ticket: u64,
        pause: Duration,
    },
    /// The server evicts keys, so the resource must be put on the cleanup list first.
    Unlisted,
}

/// A waiter's standing in the queue.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// Orders the waiters. Zero before the first answer.
    pub(super) ticket: u64,
    /// How long the waiter may stay silent and keep its place.
    pub(super) pause: Duration,
    /// It hears when its turn comes, so it may pause for longer.
    pub(super) is_listening: bool,
}

#[derive(Clone, Copy)]
struct Request<'a> {
    step: Step,
    keys: &'a Arc<[String]>,
    lease: Duration,
    place: Place,
    is_listed: bool,
}

/// A resource, and the id under which one contender asks for some of its permits.
pub(super) struct Contender {
    pub(super) resource: Resource,
    /// A random token, with a colon and the number of permits if that is not one.
    id: Arc<str>,
    keys: Arc<[String]>,
    coalescers: Arc<Coalescers>,
    /// A request for a lease went unanswered, so it may yet arrive after the release.
    unanswered: AtomicBool,
    /// The lease is stored without an expiry.
    pinned: AtomicBool,
}

impl Contender {
    pub(super) fn new(resource: &Resource, permits: u32) -> Result<Self> {
        let token = random_hex::<16>()?;
        let keys = resource.kind.keys(resource.namespace.tag(&resource.name).as_str(), &token);
        let id = if permits == 1 { token } else { format!("{token}:{permits}") };
        let (unanswered, pinned) = Default::default();
        let (id, keys) = (id.into(), keys.into());
        let coalescers = resource.kind.store().coalescers(&resource.redis);
        Ok(Self { resource: resource.clone(), id, keys, coalescers, unanswered, pinned })
    }

    pub(super) fn key(&self) -> &str {
        &self.keys[0]
    }

    pub(super) fn token(&self) -> &str {
        self.id.split_once(':').map_or(&self.id, |(token, _)| token)
    }

    /// Where the server tells this contender to ask again.
    pub(super) fn channel(&self) -> String {
        format!("{}:turn:{}", self.key(), self.id)
    }

    pub(super) fn is_unanswered(&self) -> bool {
        self.unanswered.load(Relaxed)
    }

    pub(super) async fn ask(&self, step: Step, place: Place, is_listed: bool) -> Result<Answer> {
        // Set first, so that it stays set if this is cancelled.
        let earlier = self.unanswered.swap(true, Relaxed);
        let request = Request { place, is_listed, ..self.request(step, self.resource.ttl) };
        let (result, resent) = self.send(request).await;
        let open = resent || result.as_ref().is_err_and(Error::may_have_run);
        self.unanswered.store(earlier || open, Relaxed);
        result
    }

    /// Makes the lease last at least `lease` from now. False if it is no longer ours.
    ///
    /// While a slot is moving, only a script with a single key is sure to be served. A pinned lock
    /// has several, so if their renewal is slow, the two that hold the lease are renewed one by one.
    pub(super) async fn renew(&self, lease: Duration) -> Result<bool> {
        let renew = async |keys| {
            let (answer, _) = self.send(Request { keys, ..self.request(Step::Renew, lease) }).await;
            Ok(matches!(answer?, Answer::Yes(_)))
        };
        let [lock, .., record] = &self.keys[..] else { return Ok(false) };
        let [lock, record] = &[lock, record].map(|key| Arc::from([key.clone()]));
        if self.resource.kind != Kind::Lock || !self.pinned.load(Relaxed) {
            return renew(lock).await;
        }
        let one_by_one = async {
            sleep(SLOW_RENEWAL.min(self.resource.ttl / 10)).await;
            join(renew(lock), renew(record)).await
        };
        let mut together = pin!(renew(&self.keys));
        tokio::select! {
            biased;
            renewed = &mut together => renewed,
            (Ok(true), Ok(true)) = one_by_one => Ok(true),
        }
    }

    /// Gives up the lease or the place in the queue. False if the lease is known not to have been ours.
    pub(super) async fn release(&self) -> Result<bool> {
        let (answer, resent) = self.send(self.request(Step::Release, Duration::ZERO)).await;
        Ok(matches!(answer?, Answer::Yes(_)) || resent)
    }

    fn request(&self, step: Step, lease: Duration) -> Request<'_> {
        Request { step, keys: &self.keys, lease, place: Place::default(), is_listed: false }
    }

    /// Also says whether a first copy of the request lost its reply, which the client's own
    /// retries would hide. Both copies share one deadline.
    async fn send(&self, request: Request<'_>) -> (Result<Answer>, bool) {
        let start = Instant::now();
        let result = self.exchange(request, None).await;
        let left = self.resource.redis.default_timeout().saturating_sub(start.elapsed());
        match result {
            Err(lost)
                if lost.kind() == ErrorKind::Connection
                    && lost.may_have_run()
                    && !left.is_zero() =>
            {
                let result = self.exchange(request, Some(left)).await;
                // The first copy may have run, even if the second did not.
                (result.map_err(|error| if error.may_have_run() { error } else { lost }), true)
            }
            result => (result, false),
        }
    }

    async fn exchange(
        &self,
        Request { step, keys, lease, place, is_listed }: Request<'_>,
        resend_within: Option<Duration>,
    ) -> Result<Answer> {
        let Resource { redis, kind, capacity, replicas, ttl, accepts_eviction, .. } =
            &self.resource;
        let word = match step {
            Step::Try => "try",
            Step::Queue => "queue",
            Step::Renew => "renew",
            Step::Release if self.is_unanswered() => "revoke",
            Step::Release => "release",
        };
        let request = steps::Request {
            keys: keys.clone(),
            step: word,
            id: self.id.clone(),
            lease_millis: millis(lease),
            capacity: *capacity,
            ticket: place.ticket,
            is_listening: place.is_listening,
            accepts_eviction: *accepts_eviction,
            is_on_cleanup_list: is_listed,
        };
        if *replicas == 0 || step == Step::Release {
            let call = |request| kind.store().call(redis, &[request]);
            let reply = match resend_within {
                Some(left) => only_answer(call(request).idempotent().timeout(left).await?)?,
                // Alone, since the keys of other steps would hold it up while a slot moves.
                None if step == Step::Renew => only_answer(call(request).await?)?,
                None if step == Step::Release => {
                    self.coalescers.releases.call(request, None).await?
                }
                None => self.coalescers.acquires.call(request, None).await?,
            };
            return self.answer(reply, is_listed);
        }
        let call = kind.store().call(redis, &[request]);
        let patience = replication_time(*ttl);
        let batch = redis.pipeline((call, redis.wait(*replicas, patience)));
        let (replies, copies) = match resend_within {
            Some(left) => batch.idempotent().timeout(left.saturating_add(patience)).await?,
            None => batch.await?,
        };
        let answer = self.answer(only_answer(replies)?, is_listed)?;
        if matches!(answer, Answer::Yes(_)) && copies.replicas < *replicas {
            let (key, copies) = (self.key(), copies.replicas);
            let message =
                format!("{copies} of {replicas} replicas acknowledged {key} within {patience:?}");
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        Ok(answer)
    }

    fn answer(&self, (word, number, pause): Reply, is_listed: bool) -> Result<Answer> {
        match word.as_str() {
            "yes" => Ok(Answer::Yes(number)),
            "pinned" => {
                self.pinned.store(true, Relaxed);
                Ok(Answer::Yes(number))
            }
            "no" => Ok(Answer::No { ticket: number, pause: Duration::from_millis(pause) }),
            "unlisted" if !is_listed => Ok(Answer::Unlisted),
            _ => Err(match word.strip_prefix("policy ") {
                Some(policy) => {
                    let harm = format!("evict {} while it is held", self.key());
                    eviction::refusal("the server", policy, &harm)
                }
                None => Error::new(ErrorKind::Decode, format!("a lock's script said {word:?}")),
            }),
        }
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
