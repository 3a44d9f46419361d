//! Keys and the five classic types.

mod keys;
mod lists;
mod strings;

use crate::spec::Spec;

pub(super) const FAMILIES: &[&[Spec]] = &[keys::SPECS, lists::SPECS, strings::SPECS];

pub(super) mod exports {
    pub use super::strings::{Applied, Set};
}
