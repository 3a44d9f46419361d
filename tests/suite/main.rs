//! The integration suite: one binary, with a module for each area.

mod runners;

// Areas, in alphabetical order.

mod connecting;
mod fixtures;
mod subscriptions;
mod topologies;
