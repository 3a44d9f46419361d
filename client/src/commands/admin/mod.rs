//! Running and inspecting servers.

mod connection;

use crate::spec::Spec;

pub(super) const FAMILIES: &[&[Spec]] = &[connection::SPECS];

pub(super) mod exports {}
