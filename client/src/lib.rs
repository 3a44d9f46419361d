#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod address;
mod answer;
mod background;
mod backoff;
mod batch;
mod call;
mod client;
pub mod commands;
mod config;
mod connect;
mod context;
mod deadline;
mod dispatch;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
mod key;
mod lease;
mod link;
mod node;
mod nodes;
mod observe;
mod one_arg;
mod race;
mod request;
mod scan;
#[cfg(feature = "serde")]
mod serialize;
mod spec;
mod subscribe;
mod topology;
pub mod tracking;

pub use address::Address;
pub use batch::{Batch, Calls, Handle, Pipeline, Replies};
pub use bytes::Bytes;
pub use call::{Call, Raw};
pub use client::Client;
pub use commands::{Applied, Script, StreamId, Ttl};
pub use config::exports::*;
pub use connect::exports::*;
pub use error::{Error, ErrorKind, Result};
pub use key::Key;
pub use lease::{Lease, Tx};
pub use nodes::NodeClient;
pub use observe::{ConnectionEvent, ConnectionEvents, NodeState, NodeStats, Stats};
pub use one_arg::OneArg;
pub use respire_pool::Stats as PoolStats;
pub use respire_resp as resp;
pub use respire_resp::{Arg, Args, Command, DecodeError, FromReply, Pairs, Reply, Value};
pub use scan::Scan;
#[cfg(feature = "serde")]
pub use serialize::{Fields, Json, JsonReply};
pub use spec::{Since, Spec};
pub use subscribe::exports::*;
pub use topology::key_slot;
