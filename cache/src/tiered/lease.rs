use std::sync::Arc;
use std::time::Duration;

use respire::Result;
use tokio::runtime::Handle;

use super::id::{Id, unique};
use super::remote::{Holder, Lookup, Record, Remote};

/// The sole right, across processes, to store one id's next value. Dropping it gives it back.
pub(super) struct Lease {
    remote: Arc<Remote>,
    id: Id,
    holder: Holder,
    /// Redis has this lease, or may have.
    outstanding: bool,
    runtime: Handle,
}

impl Lease {
    pub(super) fn new(remote: Arc<Remote>, id: Id) -> Self {
        let holder = Holder { owner: unique(), grant: 0 };
        Self { remote, id, holder, outstanding: false, runtime: Handle::current() }
    }

    pub(super) fn id(&self) -> &Id {
        &self.id
    }

    /// Looks the id up, which takes the lease if the answer is [`Lookup::Granted`].
    pub(super) async fn request(&mut self, unreadable: &str, timeout: Duration) -> Result<Lookup> {
        self.outstanding = true;
        let lookup = self.remote.look_up(&self.id, self.holder.owner, unreadable, timeout).await;
        match &lookup {
            Ok(Lookup::Granted(grant, _)) => self.holder.grant = *grant,
            Ok(_) => self.outstanding = false,
            Err(error) => self.outstanding = error.may_have_run(),
        }
        lookup
    }

    /// Says whether it is still held.
    pub(super) async fn renew(&self, timeout: Duration) -> Result<bool> {
        self.remote.renew(&self.id, self.holder, timeout).await
    }

    /// Stores `record` unless the lease was lost, and says which.
    pub(super) async fn finish(mut self, record: Record) -> Result<bool> {
        let held = self.remote.finish(&self.id, self.holder, record).await;
        self.outstanding = held.is_err();
        held
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.outstanding {
            let (remote, id, owner) = (self.remote.clone(), self.id.clone(), self.holder.owner);
            // If this fails too, the lease runs out.
            self.runtime.spawn(async move {
                remote.finish(&id, Holder { owner, grant: 0 }, Record::default()).await
            });
        }
    }
}
