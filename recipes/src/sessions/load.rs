//! Loading sessions. Loads that wait at the same moment share one script call.

use std::time::Duration;

use respire::{Bytes, Client, Key, Result, Script};

use crate::merged::MergedScript;
use crate::script::script;

static LOAD: Script<Vec<Option<Vec<Stored>>>> = script!("../merged.lua", "index.lua", "load.lua");

/// The user, the data, the deadline, and the expiry that the session had before this load.
pub(super) type Stored = (String, Bytes, u64, u64);

pub(super) struct Load {
    pub(super) idle_millis: u64,
}

impl MergedScript for Load {
    /// The two indexes and the session.
    type Request = [Key; 3];
    type Response = Option<Stored>;

    fn key(keys: &[Key; 3]) -> &[u8] {
        keys[2].as_ref()
    }

    async fn run(
        &self,
        redis: &Client,
        sessions: &[[Key; 3]],
        _: Option<Duration>,
    ) -> Result<Vec<Option<Option<Stored>>>> {
        let call = redis.eval(&LOAD, sessions.as_flattened(), [self.idle_millis]).idempotent();
        Ok(call.await?.into_iter().map(|reply| Some(reply?.pop())).collect())
    }
}
