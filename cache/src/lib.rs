#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

pub mod local;
pub mod near;
pub mod tiered;

pub use local::LocalCache;
pub use near::NearCache;
pub use tiered::Cache;
