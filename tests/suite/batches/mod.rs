//! Pipelines and transactions.

mod direct;
mod pipelines;
mod transactions;
