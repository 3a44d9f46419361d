#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

pub mod local;

pub use local::LocalCache;

#[cfg(doctest)]
#[doc = include_str!("../../docs/local-cache.md")]
struct LocalCacheManual;
