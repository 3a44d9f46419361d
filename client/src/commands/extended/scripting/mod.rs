//! Lua scripts and functions.

pub(super) mod args;
pub(super) mod functions;
pub(super) mod libraries;
pub(super) mod script;
pub(super) mod scripts;
