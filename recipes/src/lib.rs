#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

#[cfg(feature = "tower")]
mod layer;
mod limiter;
mod lock;
mod streams;

#[cfg(feature = "tower")]
pub use layer::{RateLimit, RateLimitLayer, RateLimitLayerBuilder, Rule, WhenDown};
pub use limiter::{Decision, Quota, RateLimiter};
pub use lock::{Lock, LockGuard, LockOutcome};
pub use streams::{Delivery, Job, Tail, TailBuilder, TailEvent, Worker, WorkerBuilder};
