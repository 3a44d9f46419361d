//! [`NearCache`], which serves reads from memory until the server says that they changed.

mod builder;
mod cache;
mod index;
#[cfg(feature = "metrics")]
mod metrics;
mod stats;
mod store;

pub use builder::Builder;
pub use cache::NearCache;
pub use stats::Stats;
