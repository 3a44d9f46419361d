//! Invalidating, putting and clearing.

use std::sync::Arc;

use respire::{Arg, Bytes, Error, ErrorKind, OneArg, Result};
use tokio::runtime::Handle;

use super::budget::{CHUNK, in_chunks};
use super::cache::Cache;
use super::core::Core;
use super::entry::Record;
use super::id::Id;
use super::notice::Notice;

impl<T: Send + Sync + 'static> Cache<T> {
    /// Drops an id from Redis and from every instance's local level. Call it after the database
    /// has committed a change to that row, an insert included.
    ///
    /// No load that began earlier can store its result. An error means that the old value may
    /// still be served, until the call is made again or the value's TTL ends.
    ///
    /// # Cancellation
    ///
    /// Once polled, it completes even if it is dropped. A failure is then logged and counted.
    pub async fn invalidate(&self, id: impl Arg) -> Result<()> {
        self.write(&OneArg::new("id", id), Record::invalidation(self.0.settings())).await
    }

    /// Like [`invalidate`](Self::invalidate), but it leaves `value` in Redis.
    ///
    /// Of two puts that race, the later one to reach Redis stays, whichever the database took
    /// last. Where writers of one row can race, invalidate instead.
    ///
    /// It only invalidates if the cache is off, or if the value does not encode, which is an error.
    pub async fn put(&self, id: impl Arg, value: &T) -> Result<()> {
        let encoded = self.is_enabled().then(|| self.0.codec.encode(value)).transpose();
        match encoded {
            Ok(Some(payload)) => {
                self.write(&OneArg::new("id", id), Record::entry(Some(payload), self.0.settings()))
                    .await
            }
            Ok(None) => self.invalidate(id).await,
            Err(cause) => {
                self.invalidate(id).await?;
                let message =
                    format!("the value cannot be encoded, so it was invalidated: {cause}");
                Err(Error::new(ErrorKind::Usage, message))
            }
        }
    }

    /// Invalidates every id, by scanning the database for this cache's keys.
    ///
    /// Caches whose prefixes merely begin with this one's are left alone. Cancelling it is as for
    /// [`invalidate`](Self::invalidate).
    pub async fn clear(&self) -> Result<()> {
        let core = self.0.clone();
        self.complete(None, async move {
            let swept = core.sweep().await;
            swept.and(core.remote.publish(Notice::Clear).await)
        })
        .await
    }

    async fn write(&self, id: &OneArg, record: Record) -> Result<()> {
        let (core, id) = (self.0.clone(), Id::new(&self.0.remote.prefix, id.bytes()?));
        self.complete(Some(id.name.clone()), async move {
            // The row may be new. The filter must know before any reader is sent to look again.
            let added = match &core.filter {
                Some(filter) => filter.add(&id.name).await,
                None => Ok(()),
            };
            let notice = Some(Notice::Drop(&id.name));
            core.remote.write(id.key.as_ref(), record, notice).await.and(added)
        })
        .await
    }

    /// Runs a change to one id, or to all, in a task of its own.
    async fn complete(
        &self,
        name: Option<Arc<[u8]>>,
        change: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<()> {
        let runtime = Handle::try_current().map_err(|_| {
            Error::new(ErrorKind::Usage, "the cache must be used inside a tokio runtime")
        })?;
        let core = self.0.clone();
        core.forget(name.as_deref());
        let task = runtime.spawn(async move {
            let result = change.await;
            if let Err(cause) = &result {
                core.remote.disown_notices();
                core.count(|stats| stats.failed_invalidations += 1);
                tracing::error!(cache = %core.remote.prefix, %cause, "an invalidation failed");
            }
            // A read may have fetched the old value while the change was on its way.
            core.forget(name.as_deref());
            result
        });
        task.await.map_err(|_| {
            Error::new(ErrorKind::Closed, "the runtime stopped before the invalidation was done")
        })?
    }
}

impl<T: Send + Sync + 'static> Core<T> {
    fn forget(&self, name: Option<&[u8]>) {
        match name {
            Some(name) => self.memory.forget(name),
            None => self.memory.forget_all(),
        }
    }

    /// A load in progress keeps its key in being, so the scan cannot miss it.
    async fn sweep(&self) -> Result<()> {
        let (start, record) =
            (format!("{}:{{", self.remote.prefix), Record::invalidation(self.settings()));
        let mut keys = self.remote.redis.scan().prefixed(&start).decode::<Bytes>();
        let mut page = Vec::new();
        loop {
            let key = keys.next().await.transpose()?;
            let ended = key.is_none();
            // An id's colons are escaped, so a key with more of them is someone else's.
            page.extend(key.filter(|key| {
                key.strip_prefix(start.as_bytes()).is_some_and(|rest| !rest.contains(&b':'))
            }));
            if ended || page.len() == CHUNK {
                let writes = page.iter().map(|key| self.remote.write(key, record.clone(), None));
                let writes = writes.collect();
                in_chunks(writes).await.into_iter().collect::<Result<()>>()?;
                page.clear();
            }
            if ended {
                return Ok(());
            }
        }
    }
}
