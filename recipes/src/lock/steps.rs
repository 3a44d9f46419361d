//! The call of the script. A client's steps that wait at the same moment share one, whatever their
//! resources, so that the server reads its eviction policy once for all of them.

use std::sync::Arc;
use std::time::Duration;

use respire::internal::{Coalescer, is_routed};
use respire::{Call, Client, Result, Script};

use super::shared::shared;
use crate::merged::{Merged, MergedScript};
use crate::script::script;

static EXCLUSIVE: Script<Replies> = script!(
    "quick_release.lua",
    "../merged.lua",
    "../eviction.lua",
    "queue.lua",
    "exclusive.lua",
    "steps.lua"
);
static PERMITS: Script<Replies> =
    script!("../merged.lua", "../eviction.lua", "queue.lua", "permits.lua", "steps.lua");

/// A word, the fencing number or the ticket, and the milliseconds to pause.
pub(super) type Reply = (String, u64, u64);
type Replies = Vec<Option<Reply>>;

/// How the holders of a resource are stored, and so which script serves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Store {
    Exclusive,
    Permits,
}

pub(super) struct Request {
    pub(super) keys: Arc<[String]>,
    pub(super) step: &'static str,
    pub(super) id: Arc<str>,
    pub(super) lease_millis: u64,
    pub(super) capacity: u32,
    pub(super) ticket: u64,
    pub(super) is_listening: bool,
    pub(super) accepts_eviction: bool,
    pub(super) is_on_cleanup_list: bool,
}

/// Releases share no call with acquires, since a full server lets a script store anything once it has
/// deleted a key.
pub(super) struct Coalescers {
    pub(super) acquires: Coalescer<Merged<Store>>,
    pub(super) releases: Coalescer<Merged<Store>>,
}

impl Store {
    pub(super) fn script(self) -> &'static Script<Replies> {
        if self == Self::Exclusive { &EXCLUSIVE } else { &PERMITS }
    }

    /// Those that the client's other contenders with the same key prefix use.
    pub(super) fn coalescers(self, redis: &Client) -> Arc<Coalescers> {
        let coalescer = || Coalescer::new(redis, Merged(self));
        let new = || Coalescers { acquires: coalescer(), releases: coalescer() };
        if !is_routed(redis) {
            return Arc::new(new());
        }
        shared(redis, (self, redis.key_prefix().to_owned()), new)
    }

    pub(super) fn call<'a>(self, redis: &'a Client, requests: &[Request]) -> Call<'a, Replies> {
        let keys: Vec<_> = requests.iter().flat_map(|request| &*request.keys).collect();
        redis.eval(self.script(), keys, ()).option(|c| {
            requests.iter().fold(c, |c, request| {
                let Request { is_listening, accepts_eviction, is_on_cleanup_list, .. } = *request;
                let flags =
                    [(is_listening, b'l'), (accepts_eviction, b'e'), (is_on_cleanup_list, b'c')];
                c.arg(request.step)
                    .arg(&*request.id)
                    .arg(request.lease_millis)
                    .arg(request.capacity);
                c.arg(request.ticket)
                    .arg(flags.map(|(is_set, flag)| if is_set { flag } else { b'-' }))
            })
        })
    }
}

impl MergedScript for Store {
    type Request = Request;
    type Response = Reply;

    fn key(request: &Request) -> &[u8] {
        request.keys[0].as_bytes()
    }

    async fn run(
        &self,
        redis: &Client,
        requests: &[Request],
        _: Option<Duration>,
    ) -> Result<Replies> {
        self.call(redis, requests).await
    }
}
