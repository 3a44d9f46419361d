//! Opening a connection.

pub(crate) mod exports {}
