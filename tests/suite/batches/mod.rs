//! Pipelines and transactions.

mod pipelines;
mod transactions;
