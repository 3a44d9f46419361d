//! `Cache<T>`: the local level, Redis and the loader.

mod batches;
mod entries;
mod filter;
mod invalidation;
mod loaders;
mod merging;
mod outages;
mod races;
mod rig;
mod stale;
mod switch;
