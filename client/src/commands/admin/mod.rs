//! Running and inspecting servers.

mod acl;
mod acl_replies;
mod catalog;
mod catalog_replies;
mod client_info;
mod clients;
mod cluster;
mod cluster_replies;
mod clusterscan;
mod config;
mod connection;
mod help;
mod hotkeys;
mod info;
mod latency;
mod logs;
mod memory;
mod migration;
mod monitor;
mod record;
mod replication;
mod server;
mod shutdown;
mod slots;
mod words;

use crate::spec::Spec;

pub(super) const FAMILIES: &[&[Spec]] = &[
    acl::SPECS,
    catalog::SPECS,
    clients::SPECS,
    cluster::SPECS,
    clusterscan::SPECS,
    config::SPECS,
    connection::SPECS,
    help::SPECS,
    hotkeys::SPECS,
    latency::SPECS,
    logs::SPECS,
    memory::SPECS,
    migration::SPECS,
    monitor::SPECS,
    replication::SPECS,
    server::SPECS,
    shutdown::SPECS,
    slots::SPECS,
];

pub(super) mod exports {
    pub use super::acl::{AclCat, AclGenPass, AclLog, AclSetUser};
    pub use super::acl_replies::{AclLogEntry, AclPermissions, AclUser, AclVerdict};
    pub use super::catalog::CommandList;
    pub use super::catalog_replies::{CommandArgument, CommandDocs, CommandInfo};
    pub use super::client_info::ClientInfo;
    pub use super::clients::{
        ClientFilter, ClientKill, ClientList, ClientPause, ClientType, ClientUnblock,
    };
    pub use super::cluster::{ClusterFailover, ClusterMeet, ClusterReset};
    pub use super::cluster_replies::{
        ClusterLink, ClusterNode, ClusterShard, ClusterSlots, ShardNode, SlotsNode,
    };
    pub use super::clusterscan::{ClusterScan, ClusterScanPage};
    pub use super::config::{ConfigGet, ConfigSet, ModuleInfo, ModuleLoad, ModuleLoadEx};
    pub use super::connection::{ClientTracking, Ping, TrackingInfo};
    pub use super::hotkeys::{HotKeys, HotKeysMetric, HotKeysStart};
    pub use super::info::Info;
    pub use super::latency::{LatencyHistogram, LatencySpike, OnlyNamed};
    pub use super::logs::{CommandLog, LoggedCommand, SlowLogGet};
    pub use super::memory::{MemoryStats, MemoryUsage};
    pub use super::migration::{MigrateSlots, MigrationStatus, SlotMigration};
    pub use super::monitor::{Monitor, MonitoredCommand};
    pub use super::replication::{Failover, Fsynced, Replicated, ServerRole};
    pub use super::server::FlushMode;
    pub use super::shutdown::Shutdown;
    pub use super::slots::{ClusterSetSlot, SlotMetric, SlotRanking, SlotState, SlotStats};
}
