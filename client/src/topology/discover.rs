//! Finding out what is behind the seeds.

use super::{Layout, State};
use crate::connect::Purpose;
use crate::{Error, ErrorKind, Result};

/// Asks the seeds in turn, and fails with the last one's error.
pub(super) async fn layout(state: &State) -> Result<Layout> {
    let mut failure = Error::new(ErrorKind::Config, "no server address was given");
    for seed in &state.context.config.seeds {
        match state.context.dialer.dial(seed, Purpose::Primary).await {
            Ok(connection) => {
                let node = state.node_at(seed);
                node.adopt(connection)?;
                return Ok(Layout::single(node));
            }
            Err(error) => failure = error,
        }
    }
    Err(failure)
}
