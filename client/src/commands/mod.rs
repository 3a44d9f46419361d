//! The commands, one family to a file. Each file states its commands' facts beside their methods,
//! and lists them in `SPECS` so that raw calls find the same facts.

mod admin;
mod basic;
mod extended;
mod index;
mod list;
mod session;
mod time;

pub(crate) use self::index::lookup;
pub(crate) use self::session::{UNWATCH, WATCH};

pub(crate) mod exports {
    pub use super::admin::exports::*;
    pub use super::basic::exports::*;
    pub use super::extended::exports::*;
}
