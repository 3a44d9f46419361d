//! Locks, semaphores and elections, across processes.
//!
//! All four public types are a [`Resource`](resource::Resource) with some number of permits, and
//! share the lease, its renewal, the queue and the handling of cancellation.

mod claim;
mod contender;
mod election;
mod exclusive;
mod guard;
mod lease;
mod listing;
mod poller;
mod resource;
mod run;
mod rw_lock;
mod semaphore;
mod shared;
mod steps;
mod wait;

pub use self::election::{Election, Term};
pub use self::exclusive::Lock;
pub use self::guard::LockGuard;
pub use self::run::LockOutcome;
pub use self::rw_lock::RwLock;
pub use self::semaphore::Semaphore;
