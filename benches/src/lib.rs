//! Benchmarks, and the comparison with other clients.

pub mod contestants;
pub mod data;
pub mod goal;
pub mod meter;
pub mod report;
pub mod rows;
pub mod target;
pub mod works;
