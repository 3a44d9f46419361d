//! The checks behind the fuzz targets. Each module has `check`, which panics on a fault, and
//! `seeds`, which makes its starting corpus.

mod allocator;
pub mod corpus;
pub mod decoder;
pub mod differential;
mod frames;
pub mod link;
pub mod mutator;
pub mod replies;
pub mod round_trip;
pub mod topology;
pub mod url;
