//! Scripts, streams, publishing and the specialised types.

mod bitfields;
mod bitmaps;
mod hyperloglog;
mod publishing;
mod record;
mod scripting;
mod streams;
mod words;

use crate::spec::Spec;

pub(super) const FAMILIES: &[&[Spec]] = &[
    bitfields::SPECS,
    bitmaps::SPECS,
    hyperloglog::SPECS,
    publishing::SPECS,
    scripting::functions::SPECS,
    scripting::scripts::SPECS,
    streams::groups::SPECS,
    streams::reading::SPECS,
    streams::recovery::SPECS,
    streams::removal::SPECS,
    streams::writing::SPECS,
];

pub(super) mod exports {
    pub use super::bitfields::*;
    pub use super::bitmaps::*;
    pub use super::publishing::*;
    pub use super::scripting::{args::*, functions::*, libraries::*, script::*, scripts::*};
    pub use super::streams::{entry::*, fields::*, groups::*, id::*, info::*, pending::*};
    pub use super::streams::{reading::*, recovery::*, removal::*, writing::*};
}
