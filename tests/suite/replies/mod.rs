//! Each reply reaches its own caller, whatever its shape and whatever callers do meanwhile.

mod futures;
mod malformed;
mod unusual;
