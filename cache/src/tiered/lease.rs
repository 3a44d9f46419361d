use std::sync::Arc;
use std::time::Duration;

use respire::Result;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::sleep;

use super::entry::Record;
use super::id::{Id, unique};
use super::remote::{Holder, Lookup, Remote};

/// The sole right, across processes, to store one id's next value. Dropping it gives it back.
pub(super) struct Lease {
    remote: Arc<Remote>,
    id: Id,
    holder: Holder,
    /// Redis has this lease, or may have.
    outstanding: bool,
    runtime: Handle,
    renewal: Option<AbortHandle>,
}

impl Lease {
    pub(super) fn new(remote: Arc<Remote>, id: Id) -> Self {
        let holder = Holder { owner: unique(), grant: 0 };
        Self { remote, id, holder, outstanding: false, runtime: Handle::current(), renewal: None }
    }

    pub(super) fn id(&self) -> &Id {
        &self.id
    }

    /// Looks the id up, which takes the lease if the answer is [`Lookup::Granted`].
    pub(super) async fn request(&mut self, unreadable: u64, timeout: Duration) -> Result<Lookup> {
        self.outstanding = true;
        let lookup = self.remote.look_up(&self.id, self.holder.owner, unreadable, timeout).await;
        match &lookup {
            Ok(Lookup::Granted(grant, _)) => self.holder.grant = *grant,
            Ok(_) => self.outstanding = false,
            Err(error) => self.outstanding = error.may_have_run(),
        }
        lookup
    }

    /// Renews a granted lease until it ends, in a task that the reader's own work cannot delay.
    pub(super) fn kept(mut self, on_loss: Option<impl FnOnce() + Send + 'static>) -> Self {
        let (remote, id, holder) = (self.remote.clone(), self.id.clone(), self.holder);
        // A renewal that fails leaves time for another.
        let pause = remote.settings.lease / 4;
        let task = self.runtime.spawn(async move {
            sleep(pause).await;
            // Boxed, so that the many leases that end before this cost little memory.
            while Box::pin(remote.renew(&id, holder, pause)).await.unwrap_or(true) {
                sleep(pause).await;
            }
            if let Some(on_loss) = on_loss {
                on_loss();
            }
        });
        self.renewal = Some(task.abort_handle());
        self
    }

    fn stop_renewing(&mut self) {
        if let Some(renewal) = self.renewal.take() {
            renewal.abort();
        }
    }

    /// Stores `record` unless the lease was lost, and says which.
    pub(super) async fn finish(mut self, record: Record) -> Result<bool> {
        self.stop_renewing();
        let held = self.remote.finish(&self.id, self.holder, record).await;
        self.outstanding = held.is_err();
        held
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.stop_renewing();
        if self.outstanding {
            let (remote, id, owner) = (self.remote.clone(), self.id.clone(), self.holder.owner);
            // If this fails too, the lease runs out.
            self.runtime.spawn(async move {
                remote.finish(&id, Holder { owner, grant: 0 }, Record::default()).await
            });
        }
    }
}
