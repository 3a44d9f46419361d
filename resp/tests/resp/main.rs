//! The codec, tested through its public interface.

mod allocations;
mod codec;
mod commands;
mod conversions;
mod frames;
mod limits;
mod properties;
mod resumption;
