//! The hub, which owns every subscription's links.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use respire_resp::Args;
use tokio::runtime;
use tokio::task::JoinHandle;

use crate::driver::Running;
use crate::state::Shared;
use crate::{Connector, Error, ErrorKind, Kind, Options, Subscription, driver};

/// Shares one connection per server among any number of subscriptions. Cheap to clone.
///
/// Nothing runs until the first subscription, so it can be made outside a runtime. Its tasks and its
/// connections end when it is closed, or when it and all its subscriptions are dropped. If its
/// runtime is dropped, it carries on in the next one that uses it.
#[derive(Clone)]
pub struct Hub(Arc<Owner>);

/// Held by users' handles but not by the task, so that the last handle ends the task.
struct Owner {
    shared: Arc<Shared>,
    spawn: Box<Spawn>,
}

type Spawn = dyn Fn(&runtime::Handle) -> JoinHandle<()> + Send + Sync;

impl Hub {
    /// A hub whose connections come from `connector`.
    pub fn new(connector: impl Connector, options: Options) -> Self {
        let shared = Arc::new(Shared::new(options));
        let (for_task, connector) = (shared.clone(), Arc::new(connector));
        let spawn = Box::new(move |runtime: &runtime::Handle| {
            let running = Running { shared: for_task.clone(), connector: connector.clone() };
            runtime.spawn(driver::run(Arc::new(running)))
        });
        Self(Arc::new(Owner { shared, spawn }))
    }

    /// A subscription with no topics yet.
    pub fn subscription(&self) -> Subscription {
        Subscription::new(self.clone())
    }

    /// A new subscription to `names`, once the server has confirmed them all. See
    /// [`Handle::subscribe`](crate::Handle::subscribe).
    pub async fn subscribe(&self, kind: Kind, names: impl Args) -> Result<Subscription, Error> {
        let subscription = self.subscription();
        subscription.subscribe(kind, names).await?;
        Ok(subscription)
    }

    /// Closes every connection and fails every call. Each stream ends after what it has buffered.
    pub fn close(&self) {
        self.0.shared.close();
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.shared
    }

    /// Starts the task on the current runtime, unless it is running.
    pub(crate) fn start(&self) -> Result<(), Error> {
        let running = &self.0.shared.running;
        if !running.load(Ordering::Acquire) {
            let runtime = runtime::Handle::try_current()
                .map_err(|error| Error::from_cause(ErrorKind::Usage, error))?;
            // A runtime that is shutting down drops the task at once. Waiting for it would spin.
            if !running.swap(true, Ordering::AcqRel) && (self.0.spawn)(&runtime).is_finished() {
                return Err(Error::new(
                    ErrorKind::Closed,
                    "the hub or its runtime is shutting down",
                ));
            }
        }
        Ok(())
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.shared.close();
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hub").field("options", &self.0.shared.options).finish_non_exhaustive()
    }
}
