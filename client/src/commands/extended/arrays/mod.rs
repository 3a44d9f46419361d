//! Sparse arrays, whose items are found by index.

pub(super) mod info;
pub(super) mod items;
pub(super) mod ranges;

const ARRAYS: crate::Since = crate::Since::redis(8, 8);
