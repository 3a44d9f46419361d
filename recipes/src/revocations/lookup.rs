//! Reading entries. Checks that wait at the same moment share one MGET.

use std::time::Duration;

use respire::internal::Coalesce;
use respire::{Bytes, Client, Key, Result};

pub(super) enum Entry {
    Missing,
    /// It counts for as long as it exists.
    Expiring,
    /// It has no expiry, and counts until this Unix millisecond.
    Pinned {
        key: Key,
        until: u64,
    },
}

pub(super) struct Lookup;

impl Coalesce for Lookup {
    type Request = Key;
    type Response = Entry;
    const MAX_REQUESTS: usize = 32;

    fn key(key: &Key) -> &[u8] {
        key.as_ref()
    }

    async fn send(
        &self,
        redis: &Client,
        keys: &[Key],
        _: Option<Duration>,
    ) -> Result<Vec<Result<Entry>>> {
        let values: Vec<Option<Bytes>> = redis.mget(keys).decode().await?;
        let entry = |(value, key): (Option<Bytes>, &Key)| match value {
            None => Entry::Missing,
            Some(value) => match str::from_utf8(&value).ok().and_then(|text| text.parse().ok()) {
                Some(until @ 2..) => Entry::Pinned { key: key.clone(), until },
                _ => Entry::Expiring,
            },
        };
        Ok(values.into_iter().zip(keys).map(entry).map(Ok).collect())
    }
}
