//! [`LocalCache`], a concurrent cache in the memory of one process.

mod budget;
mod builder;
mod cache;
mod deferred;
mod frequency;
mod item;
mod shard;
mod stats;
mod store;
mod sweeper;

pub use builder::Builder;
pub use cache::{LocalCache, SnapshotEntry};
pub use deferred::Deferred;
pub use item::Reason;
pub use stats::Stats;
pub use store::Policy;
