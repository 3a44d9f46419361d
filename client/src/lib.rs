#![doc = include_str!("../README.md")]
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | Connect | [`Client::connect`], or a [`Builder`] for settings, [`Tls`] and [`Credentials`] |
//! | Send a command | The methods of [`Client`], which give a [`Call`]. Their options are in [`commands`] |
//! | Send many at once | [`Client::pipeline`], [`Client::multi`] and [`Batch`] |
//! | Write depending on what was read | [`Client::watch`] or a [`Script`] |
//! | Pass and read your own types | [`Text`], [`Arg`] and [`FromReply`]; with serde, `Json` and `Fields` |
//! | Build keys, or share a server | [`Key`] and [`Client::with_prefix`] |
//! | Walk over the keys | [`Client::scan`] |
//! | Receive messages | [`Client::subscribe`], which gives a [`Subscription`] |
//! | Have a connection to yourself, or call one node | [`Client::lease`] and [`Client::nodes`] |
//! | Work without async | [`Builder::connect_blocking`] and [`Call::wait`] |
//! | Handle a failure | [`Error`] and [`ErrorKind`] |
//! | See what the client does | [`Client::stats`], [`Client::connection_events`] and [`Hook`] |
//! | Send a command that has no method | [`Client::command`], or a [`Spec`] |
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod address;
mod api;
pub mod commands;
mod config;
mod deadline;
mod engine;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
pub mod hook;
mod net;
#[cfg(feature = "serde")]
mod serialize;
mod spec;

pub use address::Address;
pub use api::batch::{Batch, Calls, Handle, Pipeline, Replies};
pub use api::blocking::{BlockingIter, Fallible};
pub use api::call::{Call, Raw};
pub use api::client::Client;
pub use api::events::ConnectionEvents;
pub use api::key::Key;
pub use api::lease::{Lease, Tx};
pub use api::nodes::NodeClient;
pub use api::one_arg::OneArg;
pub use api::scan::Scan;
pub use api::subscribe::exports::*;
pub use api::tracking;
pub use bytes::Bytes;
pub use commands::{Applied, Script, StreamId, Ttl};
pub use config::exports::*;
pub use engine::observe::Stats;
pub use error::{Error, ErrorKind, Result};
pub use hook::Hook;
pub use net::connect::exports::*;
pub use net::events::ConnectionEvent;
pub use net::node::{NodeState, NodeStats};
pub use respire_pool::Stats as PoolStats;
pub use respire_resp as resp;
pub use respire_resp::{Arg, Args, Command, DecodeError, FromReply, Pairs, Reply, Text, Value};
#[cfg(feature = "serde")]
pub use serialize::{Fields, Json, JsonReply, deserialize_field};
pub use spec::{Merge, Since, Spec, key_slot};

/// For respire's own crates. Anything here may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::api::coalescer::{Coalesce, Coalescer, LARGEST_SHARED};
    pub use crate::api::per_client::per_client;
    pub use crate::api::placement::{is_routed, key_on_each_primary};
    pub use crate::api::replication::{
        Repeat, repeat_all_if_lost, repeat_if_lost, replication_id_lua,
    };
    pub use crate::api::subscribe::at_owner::{is_at_owner, publish_at_owner, subscribe_at_owner};
    #[cfg(feature = "metrics")]
    pub use crate::engine::observe::metrics::require_metrics_recorder;
    pub use crate::net::backoff::Backoff;
    pub use crate::net::connect::describe_server;
    pub use crate::net::runtime::is_in_runtime;
}
