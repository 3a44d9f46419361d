//! Work that needs a connection of its own.

mod blocking;
mod pool;
mod state;
mod watch;
mod watch_pipelined;
