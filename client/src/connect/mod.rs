//! Opening a connection: resolving, dialling, TLS and the handshake.

mod dialect;
mod dialer;
mod exchange;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod handshake;
mod refusal;
mod server_info;
#[cfg(all(test, feature = "tls"))]
mod tests;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;
mod transport;

#[allow(unused_imports)]
pub(crate) use {
    dialer::{Connection, Dialer, Purpose},
    server_info::{Flavor, Mode, ServerInfo, Version},
    transport::Transport,
};

pub(crate) mod exports {
    pub use super::server_info::{Flavor, Mode, ServerInfo, Version};
}
