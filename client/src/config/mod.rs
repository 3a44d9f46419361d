//! Settings.

pub(crate) mod exports {}
