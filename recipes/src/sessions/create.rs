//! Creating sessions. Those that are created at the same moment share one script call.

use std::time::Duration;

use respire::internal::LARGEST_SHARED;
use respire::{Client, Key, OneArg, Result, Script};

use crate::merged::MergedScript;
use crate::script::script;

static CREATE: Script<Vec<Option<Created>>> =
    script!("../merged.lua", "../eviction.lua", "index.lua", "create.lua");

/// The deadline, and the digests of the sessions that had to make room.
pub(super) type Created = (u64, Vec<String>);

pub(super) struct Create;

pub(super) struct NewSession {
    /// The two indexes, the session, and the user's sessions by age.
    pub(super) keys: [Key; 4],
    pub(super) owner_digest: String,
    pub(super) id_digest: String,
    pub(super) user: Vec<u8>,
    pub(super) data: OneArg,
    pub(super) idle_millis: u64,
    pub(super) lifetime_millis: u64,
    pub(super) max_per_user: usize,
}

impl MergedScript for Create {
    type Request = NewSession;
    type Response = Created;

    fn key(session: &NewSession) -> &[u8] {
        session.keys[2].as_ref()
    }

    /// Data that could not be written as JSON fails any command that it is put in.
    fn goes_alone(session: &NewSession) -> bool {
        !session.data.bytes().is_ok_and(|data| data.len() + session.user.len() <= LARGEST_SHARED)
    }

    async fn run(
        &self,
        redis: &Client,
        sessions: &[NewSession],
        _: Option<Duration>,
    ) -> Result<Vec<Option<Created>>> {
        let keys: Vec<_> = sessions.iter().flat_map(|session| &session.keys).collect();
        let call = redis.eval(&CREATE, keys, ()).option::<()>(|c| {
            sessions.iter().fold(c, |c, new| {
                c.arg(&new.owner_digest).arg(&new.id_digest).arg(&new.user).arg(&new.data);
                c.arg(new.idle_millis).arg(new.lifetime_millis).arg(new.max_per_user)
            })
        });
        call.idempotent().await
    }
}
