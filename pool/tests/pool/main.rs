//! The pool through its public API, over a scripted manager and mostly on a paused clock.

mod cancellation;
mod failures;
mod fake;
mod lending;
mod lifecycle;
mod upkeep;
