//! The task that renews a worker's holds and sends their outcomes in batches.

use std::sync::Arc;

use respire::{Result, StreamId};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout_at};

use super::group::Release;
use super::hold::Shared;
use crate::streams::entry::MAX_BATCH;
use crate::streams::outage::{Outage, passes};

#[derive(Debug)]
pub(super) enum Note {
    Ack(StreamId),
    Release(Release),
    Flush(oneshot::Sender<Result<()>>),
}

pub(super) struct Keeper {
    shared: Arc<Shared>,
    acks: Vec<StreamId>,
    releases: Vec<Release>,
    renew_at: Instant,
}

impl Keeper {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, acks: Vec::new(), releases: Vec::new(), renew_at: Instant::now() }
    }

    /// Whatever arrives during one round trip goes out together in the next.
    pub(super) async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Note>) {
        let (mut notes, mut flushes) = (Vec::new(), Vec::new());
        let mut outage = Outage::default();
        let mut wake_at = self.renew_at;
        while timeout_at(wake_at, inbox.recv_many(&mut notes, usize::MAX)).await != Ok(0) {
            for note in notes.drain(..) {
                match note {
                    Note::Ack(id) => self.acks.push(id),
                    Note::Release(release) => self.releases.push(release),
                    Note::Flush(reply) => flushes.push(reply),
                }
            }
            let outcome = self.renew().await.and(self.settle().await);
            wake_at = match &outcome {
                Ok(()) => {
                    outage = Outage::default();
                    self.renew_at
                }
                Err(error) => {
                    let longest = self.shared.group.claim_after / 4;
                    Instant::now() + outage.pause_after(error).min(longest)
                }
            };
            for reply in flushes.drain(..) {
                let _ = reply.send(outcome.clone());
            }
        }
        // Any later, and other workers have the entries anyway.
        let give_up_at = Instant::now() + self.shared.group.claim_after;
        while let Err(error) = self.settle().await {
            if !passes(&error) || Instant::now() >= give_up_at {
                tracing::warn!(%error, "a stopped worker's last entries will be delivered again");
                break;
            }
            sleep(outage.pause_after(&error)).await;
        }
    }

    async fn renew(&mut self) -> Result<()> {
        let now = Instant::now();
        if now >= self.renew_at {
            let held: Vec<_> = self.shared.held.lock().iter().copied().collect();
            for ids in held.chunks(MAX_BATCH) {
                self.shared.group.renew(ids).await?;
            }
            self.renew_at = now + self.shared.group.claim_after / 4;
        }
        Ok(())
    }

    async fn settle(&mut self) -> Result<()> {
        let Shared { group, held } = &*self.shared;
        while let Some(ids) = self.acks.rchunks(MAX_BATCH).next() {
            group.ack(ids).await?;
            let mut held = held.lock();
            for id in self.acks.drain(self.acks.len() - ids.len()..) {
                held.remove(&id);
            }
        }
        while let Some(entries) = self.releases.rchunks(MAX_BATCH).next() {
            group.release(entries).await?;
            let mut held = held.lock();
            for entry in self.releases.drain(self.releases.len() - entries.len()..) {
                held.remove(&entry.id);
            }
        }
        Ok(())
    }
}
