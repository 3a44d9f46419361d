//! [`Cache`]: a local level, then Redis, then your loader.

mod batch;
mod budget;
mod builder;
mod cache;
mod codec;
mod core;
mod entry;
mod filter;
mod flight;
mod glance;
mod horizon;
mod id;
mod lease;
mod listener;
mod load;
mod memory;
#[cfg(feature = "metrics")]
mod metrics;
mod notice;
mod read;
mod remote;
mod settings;
mod stats;
mod switch;
mod write;

pub use builder::Builder;
pub use cache::Cache;
pub use codec::{Codec, CodecError};
pub use filter::FilterBuild;
pub use stats::Stats;
