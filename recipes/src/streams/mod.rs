//! Reading streams: as one of a group of workers, or alone.

mod entry;
mod outage;
mod tail;
mod worker;

pub use self::tail::{Tail, TailBuilder, TailEvent};
pub use self::worker::{Delivery, Job, Worker, WorkerBuilder};
