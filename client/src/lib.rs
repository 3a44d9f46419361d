//! A fast, safe async client for Redis and Valkey.

#![forbid(unsafe_code)]

mod address;
mod config;
mod connect;
mod error;

pub use address::Address;
pub use config::exports::*;
pub use connect::exports::*;
pub use error::{Error, ErrorKind, Result};
