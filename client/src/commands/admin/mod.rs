//! Running and inspecting servers.

mod client_info;
mod clients;
mod config;
mod connection;
mod info;
mod record;
mod replication;
mod server;
mod words;

use crate::spec::Spec;

pub(super) const FAMILIES: &[&[Spec]] = &[
    clients::SPECS,
    config::SPECS,
    connection::SPECS,
    replication::SPECS,
    server::SPECS,
    &[super::session::breaks("MONITOR", "`monitor`")],
];

pub(super) mod exports {
    pub use super::client_info::ClientInfo;
    pub use super::clients::{
        ClientFilter, ClientKill, ClientList, ClientPause, ClientType, ClientUnblock,
    };
    pub use super::config::{ConfigGet, ConfigSet, ModuleInfo, ModuleLoad, ModuleLoadEx};
    pub use super::connection::{ClientTracking, Ping, TrackingInfo};
    pub use super::info::Info;
    pub use super::replication::{Failover, Fsynced, Replicated, ServerRole};
    pub use super::server::{BgSave, FlushMode, InfoSections, Lolwut};
}
