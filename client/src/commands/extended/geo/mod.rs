//! Places on the globe, kept in sorted sets.

pub(super) mod area;
pub(super) mod places;
pub(super) mod search;
