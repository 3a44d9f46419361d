//! One id's trip to Redis and the loader, shared by the readers of a process.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// What a read gives: `None` for a row that is absent.
pub(super) type Value<T> = Option<Arc<T>>;

pub(super) struct Flight<T> {
    state: Mutex<State<T>>,
    /// Rung for the followers when the flight is spoiled or settled.
    news: Notify,
    /// The leader has fetched nothing that an invalidation could make old.
    empty_handed: AtomicBool,
    roused: AtomicBool,
    /// Shared by all the flights that one read leads.
    alarm: Arc<Notify>,
}

struct State<T> {
    /// The result reflects every invalidation that had completed by then.
    as_of: Instant,
    /// An invalidation has come since the flight began.
    spoiled: bool,
    /// The leader has got past its first wait for Redis.
    under_way: bool,
    outcome: Option<Outcome<T>>,
}

pub(super) enum Outcome<T> {
    /// Right as of the given time.
    Value(Value<T>, Instant),
    /// Redis could not say how long the value stayed right.
    Unchecked(Value<T>),
    Failed(Arc<dyn Any + Send + Sync>),
    Abandoned,
}

/// What a follower gets.
pub(super) enum Share<T, E> {
    Result(Result<Value<T>, Arc<E>>),
    /// Nothing that it can use. `stalled` says that the time went on waiting for Redis.
    Nothing {
        stalled: bool,
    },
}

impl<T> Flight<T> {
    pub(super) fn new(alarm: Arc<Notify>) -> Self {
        let state =
            State { as_of: Instant::now(), spoiled: false, under_way: false, outcome: None };
        Self {
            state: Mutex::new(state),
            news: Notify::new(),
            empty_handed: true.into(),
            roused: false.into(),
            alarm,
        }
    }

    /// Notes that Redis has answered or been given up on, and that the result is still to be read.
    pub(super) fn advance(&self) {
        let mut state = self.state.lock();
        (state.as_of, state.under_way) = (Instant::now(), true);
    }

    pub(super) fn set_empty_handed(&self, empty_handed: bool) {
        self.empty_handed.store(empty_handed, SeqCst);
    }

    /// Tells the flight of an invalidation, and says whether new readers may still join it.
    pub(super) fn survives_invalidation(&self) -> bool {
        let unharmed = self.empty_handed.load(SeqCst);
        if !unharmed {
            self.spoil();
        }
        self.rouse();
        unharmed
    }

    pub(super) fn spoil(&self) {
        self.state.lock().spoiled = true;
        self.news.notify_waiters();
    }

    pub(super) fn is_spoiled(&self) -> bool {
        self.state.lock().spoiled
    }

    /// Tells a leader that waits for another's lease to look again.
    pub(super) fn rouse(&self) {
        self.roused.store(true, SeqCst);
        self.alarm.notify_one();
    }

    pub(super) fn take_roused(&self) -> bool {
        self.roused.swap(false, SeqCst)
    }

    pub(super) fn settle(&self, outcome: Outcome<T>) {
        self.state.lock().outcome = Some(outcome);
        self.news.notify_waiters();
    }

    /// Waits for the result, and takes it only if it was right at some time after `arrived`.
    ///
    /// So a reader that comes after an invalidation never gets what was loaded before it, even if
    /// word of the invalidation has yet to reach this process.
    pub(super) async fn follow<E: Send + Sync + 'static>(&self, arrived: Instant) -> Share<T, E> {
        loop {
            let news = self.news.notified();
            if let Some(share) = self.state.lock().share(arrived) {
                return share;
            }
            news.await;
        }
    }
}

impl<T> State<T> {
    /// `None` while a follower has reason to wait.
    fn share<E: Send + Sync + 'static>(&self, arrived: Instant) -> Option<Share<T, E>> {
        let result = match &self.outcome {
            Some(Outcome::Value(value, as_of)) if arrived < *as_of => Some(Ok(value.clone())),
            _ if self.spoiled && self.as_of <= arrived => None,
            Some(Outcome::Unchecked(value)) => Some(Ok(value.clone())),
            // A reader whose loader has another type of error goes on to use its own.
            Some(Outcome::Failed(error)) => error.clone().downcast().ok().map(Err),
            Some(Outcome::Value(..) | Outcome::Abandoned) => None,
            None => return None,
        };
        Some(result.map_or(Share::Nothing { stalled: !self.under_way }, Share::Result))
    }
}
