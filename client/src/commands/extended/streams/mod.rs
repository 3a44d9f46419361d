//! Streams and their consumer groups.

pub(super) mod entry;
pub(super) mod fields;
pub(super) mod groups;
pub(super) mod id;
pub(super) mod info;
pub(super) mod pending;
pub(super) mod reading;
pub(super) mod recovery;
pub(super) mod removal;
pub(super) mod writing;
