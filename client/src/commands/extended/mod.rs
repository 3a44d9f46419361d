//! Scripts, streams, publishing and the specialised types.

mod arrays;
mod bitfields;
mod bitmaps;
mod geo;
mod hyperloglog;
mod publishing;
mod record;
mod scripting;
mod streams;
mod vectors;
mod words;

#[cfg(feature = "serde")]
pub(crate) use self::scripting::scripts::EVAL;
use crate::spec::Spec;

pub(super) const FAMILIES: &[&[Spec]] = &[
    arrays::items::SPECS,
    arrays::ranges::SPECS,
    bitfields::SPECS,
    bitmaps::SPECS,
    geo::places::SPECS,
    geo::search::SPECS,
    hyperloglog::SPECS,
    publishing::SPECS,
    scripting::functions::SPECS,
    scripting::scripts::SPECS,
    streams::groups::SPECS,
    streams::reading::SPECS,
    streams::recovery::SPECS,
    streams::removal::SPECS,
    streams::writing::SPECS,
    vectors::elements::SPECS,
    vectors::similarity::SPECS,
];

pub(super) mod exports {
    pub use super::arrays::{info::*, items::*, ranges::*};
    pub use super::bitfields::*;
    pub use super::bitmaps::*;
    pub use super::geo::{area::*, places::*, search::*};
    pub use super::publishing::*;
    pub use super::scripting::{args::*, functions::*, libraries::*, script::*};
    pub use super::streams::{entry::*, fields::*, groups::*, id::*, info::*, pending::*};
    pub use super::streams::{reading::*, recovery::*, removal::*, writing::*};
    pub use super::vectors::{elements::*, replies::*, similarity::*};
}
