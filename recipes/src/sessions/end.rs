//! Ending sessions, in a way that a failover does not undo.

use std::time::Duration;

use futures_util::future::join_all;
use respire::internal::{Coalescer, repeat_if_lost};
use respire::{Client, Key, Result, Script};

use super::id::{Owner, SessionId};
use super::indexes;
use crate::merged::{Merged, MergedScript};
use crate::script::script;

/// The entries that were taken off the indexes, and the server's replication id.
type Ended = (Vec<String>, String);

static END: Script<Vec<Option<Ended>>> =
    script!(replication_id, "../merged.lua", "index.lua", "end.lua");
static END_ALL: Script<Ended> = script!(replication_id, "index.lua", "end_all.lua");

/// An entry ends with the digest of its session's present id.
const DIGEST_LEN: usize = 64;
/// Some servers take no more than 3,999 arguments.
const MOST_AT_ONCE: usize = 1000;

/// Sessions that are ended at the same moment share one script call.
pub(super) struct End;

impl MergedScript for End {
    /// The two indexes and the session, and the digest of its id.
    type Request = ([Key; 3], String);
    type Response = Ended;

    fn key((keys, _): &Self::Request) -> &[u8] {
        keys[2].as_ref()
    }

    async fn run(
        &self,
        redis: &Client,
        sessions: &[Self::Request],
        _: Option<Duration>,
    ) -> Result<Vec<Option<Ended>>> {
        let keys: Vec<_> = sessions.iter().flat_map(|(keys, _)| keys).collect();
        redis.eval(&END, keys, sessions.iter().map(|(_, digest)| digest)).idempotent().await
    }
}

/// The sessions whose keys share a hash tag and a pair of indexes.
#[derive(Clone)]
pub(super) struct Group {
    pub(super) redis: Client,
    pub(super) key: Key,
}

impl Group {
    pub(super) async fn end(&self, ends: &Coalescer<Merged<End>>, id: &SessionId) -> Result<()> {
        let ([by_user, by_expiry], digest) = (indexes(&self.key), id.digest());
        let keys = [by_user, by_expiry, self.key.part(&digest)];
        let ended = ends.call((keys, digest.clone()), None).await?;
        self.finish(ended, &digest).await;
        Ok(())
    }

    pub(super) async fn end_all(&self, owner: Owner, spared: &str) -> Result<()> {
        self.end_entries(spared, &[owner.digest]).await
    }

    /// Ends the sessions whose entries begin with any of `starts`, if a failover undoes the write
    /// that has just taken those off the indexes.
    pub(super) fn end_if_lost(&self, starts: Vec<String>, replication_id: &str) {
        if starts.is_empty() || replication_id.is_empty() {
            return;
        }
        let group = self.clone();
        repeat_if_lost(&self.redis, &self.key, replication_id, move || {
            let (group, starts) = (group.clone(), starts.clone());
            async move { group.end_entries("", &starts).await }
        });
    }

    /// Deletes keys that a script could not declare. They no longer count, and expire anyway.
    pub(super) async fn discard(&self, digests: &[impl AsRef<str>]) {
        // One key to a command, since several are refused while their slot is moving.
        for digests in digests.chunks(MOST_AT_ONCE) {
            let unlink = |digest: &str| self.redis.unlink([self.key.part(digest)]);
            let unlinks: Vec<_> = digests.iter().map(|digest| unlink(digest.as_ref())).collect();
            if let Some(error) = join_all(unlinks).await.into_iter().find_map(Result::err) {
                tracing::debug!(%error, "the data of ended sessions is left to expire");
                return;
            }
        }
    }

    /// Ends the sessions whose entries begin with any of `starts`.
    async fn end_entries(&self, spared: &str, starts: &[String]) -> Result<()> {
        for starts in starts.chunks(MOST_AT_ONCE) {
            let call = self.redis.eval(&END_ALL, indexes(&self.key), [spared]).args(starts);
            self.finish(call.idempotent().await?, "").await;
        }
        Ok(())
    }

    /// `deleted` is the digest of an id whose key the script has deleted itself.
    async fn finish(&self, (entries, replication_id): Ended, deleted: &str) {
        let (marks, mut digests): (Vec<_>, Vec<_>) = entries
            .iter()
            .filter_map(|entry| entry.split_at_checked(entry.len().checked_sub(DIGEST_LEN)?))
            .map(|(mark, digest)| (mark.to_owned(), digest))
            .unzip();
        // A mark names its session under any id, and no session that began later.
        self.end_if_lost(marks, &replication_id);
        digests.retain(|&digest| digest != deleted);
        self.discard(&digests).await;
    }
}
