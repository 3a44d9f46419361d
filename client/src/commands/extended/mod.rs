//! Streams and the other specialised types.

use crate::spec::Spec;

pub(super) const FAMILIES: &[&[Spec]] = &[];

pub(super) mod exports {}
