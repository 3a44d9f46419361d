#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

pub mod local;
pub mod near;
pub mod tiered;

pub use local::LocalCache;
pub use near::NearCache;
pub use tiered::Cache;

#[cfg(doctest)]
#[doc = include_str!("../../docs/local-cache.md")]
struct LocalCacheManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/caching.md")]
struct CachingManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/near-cache.md")]
struct NearCacheManual;
