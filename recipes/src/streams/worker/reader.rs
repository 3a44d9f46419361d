//! Where a worker's next entry comes from: its own pending ones, idle ones or new ones.

use std::collections::VecDeque;
use std::time::Duration;

use respire::resp::DecodeFn;
use respire::{Result, StreamId};
use tokio::time::Instant;

use super::delivery::Delivery;
use super::group::unless;
use super::hold::{Hold, Holds};
use crate::streams::entry::RawEntry;
use crate::streams::outage::{Outage, code};

/// A worker takes no more than it can handle in this time, and leaves the rest to others.
const BATCH_TIME: Duration = Duration::from_secs(1);
const SHORTEST_SWEEP_GAP: Duration = Duration::from_millis(10);
const LONGEST_SWEEP_GAP: Duration = Duration::from_secs(1);

struct Buffered {
    entry: RawEntry,
    hold: Hold,
    /// Whether the server has counted the coming delivery, as it does for a new entry.
    counted: bool,
}

/// A walk through the entries that are pending for this worker and may not be held by it.
#[derive(Clone, Copy)]
struct Resume {
    after: StreamId,
    /// They come from a read whose reply was lost, so the delivery that it counted never happened.
    refund: bool,
}

pub(super) struct Reader {
    holds: Holds,
    buffer: VecDeque<Buffered>,
    group_is_missing: bool,
    /// The entry given out most recently will get no other delivery.
    gave_last_chance: bool,
    resume: Option<Resume>,
    sweep_after: StreamId,
    sweep_at: Instant,
    tidy_at: Instant,
    count: usize,
    /// When the buffer was filled, and with how many.
    filled: Option<(Instant, usize)>,
}

impl Reader {
    pub(super) fn new(holds: Holds) -> Self {
        Self {
            holds,
            buffer: VecDeque::new(),
            group_is_missing: false,
            gave_last_chance: false,
            resume: Some(Resume { after: StreamId::MIN, refund: false }),
            sweep_after: StreamId::MIN,
            sweep_at: Instant::now(),
            tidy_at: Instant::now(),
            count: 1,
            filled: None,
        }
    }

    pub(super) async fn next<T>(&mut self, decode: DecodeFn<T>) -> Result<Delivery<T>> {
        let mut outage = Outage::default();
        loop {
            match self.step(decode).await {
                Ok(Some(delivery)) => return Ok(delivery),
                Ok(None) => outage = Outage::default(),
                Err(error) if code(&error) == Some("NOGROUP") => self.group_is_missing = true,
                Err(error) => outage.ride_out(error).await?,
            }
        }
    }

    pub(super) async fn leave(&mut self) -> Result<()> {
        let left = async {
            self.buffer.clear();
            // Entries of an earlier life are handed back too, so that nobody has to wait for them.
            while let Some(resume) = self.resume {
                self.take_own(resume, self.holds.group().batch).await?;
                self.buffer.clear();
            }
            self.holds.flush().await?;
            self.holds.group().leave().await
        };
        unless("NOGROUP", left.await)
    }

    async fn step<T>(&mut self, decode: DecodeFn<T>) -> Result<Option<Delivery<T>>> {
        if self.gave_last_chance {
            self.holds.come_to_rest().await?;
            self.gave_last_chance = false;
        }
        match self.buffer.pop_front() {
            Some(buffered) => self.deliver(buffered, decode).await,
            None => self.fill().await.map(|()| None),
        }
    }

    /// A repeated delivery is counted only here, just before it is made. Otherwise an entry that
    /// crashes its worker would take the rest of its batch along to the dead letters. For the same
    /// reason, the last of them shares the process with no other handler.
    async fn deliver<T>(
        &mut self,
        Buffered { entry, hold, counted }: Buffered,
        decode: DecodeFn<T>,
    ) -> Result<Option<Delivery<T>>> {
        let group = self.holds.group();
        if hold.deliveries() >= group.max_deliveries {
            return hold.bury("too many deliveries").await.map(|()| None);
        }
        if hold.deliveries() > 0 && hold.deliveries() + 1 == group.max_deliveries {
            self.holds.come_to_rest().await?;
            self.gave_last_chance = true;
        }
        if !counted && !group.count(entry.id, hold.deliveries() + 1).await? {
            return Ok(None);
        }
        let reason = match entry.decode(decode) {
            Ok(fields) => return Ok(Some(Delivery::new(entry.id, fields, hold))),
            Err(error) => format!("does not decode: {error}"),
        };
        hold.bury(&reason).await.map(|()| None)
    }

    async fn fill(&mut self) -> Result<()> {
        if self.group_is_missing {
            self.holds.group().create().await?;
            self.group_is_missing = false;
        }
        if let Some((at, taken)) = self.filled.take() {
            let in_time = taken as f64 * BATCH_TIME.div_duration_f64(at.elapsed());
            let most = (self.count.max(taken * 2)).min(self.holds.group().batch);
            self.count = (in_time as usize).clamp(1, most);
        }
        match self.resume {
            Some(resume) => self.take_own(resume, self.count).await?,
            None if Instant::now() >= self.sweep_at => self.sweep().await?,
            None => self.read_new().await?,
        }
        self.filled = (!self.buffer.is_empty()).then(|| (Instant::now(), self.buffer.len()));
        Ok(())
    }

    async fn take_own(&mut self, Resume { after, refund }: Resume, count: usize) -> Result<()> {
        let (next, entries) = self.holds.group().take_own(after, count).await?;
        self.resume = next.map(|after| Resume { after, refund });
        for (entry, deliveries) in entries {
            self.push(entry, if refund && deliveries == 1 { 0 } else { deliveries }, false);
        }
        if self.buffer.is_empty() {
            self.widen();
        }
        Ok(())
    }

    async fn sweep(&mut self) -> Result<()> {
        self.holds.flush().await?;
        let group = self.holds.group();
        if Instant::now() >= self.tidy_at {
            group.tidy().await?;
            self.tidy_at = Instant::now() + group.claim_after;
        }
        // Stays set if the call fails or is dropped.
        self.resume = Some(Resume { after: StreamId::MIN, refund: false });
        let (next, entries) = group.take_idle(self.sweep_after, self.count).await?;
        self.resume = None;
        self.sweep_after = next.unwrap_or(StreamId::MIN);
        if next.is_none() {
            let gap = (group.retry_after / 2).clamp(SHORTEST_SWEEP_GAP, LONGEST_SWEEP_GAP);
            self.sweep_at = Instant::now() + gap;
        } else if entries.is_empty() {
            self.widen();
        }
        for (entry, deliveries) in entries {
            self.push(entry, deliveries, false);
        }
        Ok(())
    }

    async fn read_new(&mut self) -> Result<()> {
        let wait = self.sweep_at.duration_since(Instant::now()).max(Duration::from_millis(1));
        // Stays set if the call fails or is dropped.
        self.resume = Some(Resume { after: StreamId::MIN, refund: true });
        let entries = self.holds.group().read_new(self.count, wait).await?;
        self.resume = None;
        for entry in entries {
            self.push(entry, 0, true);
        }
        Ok(())
    }

    /// Speeds up a walk through entries that are deleted or held already.
    fn widen(&mut self) {
        if self.resume.is_some() || self.sweep_after != StreamId::MIN {
            self.count = (self.count * 2).min(self.holds.group().batch);
        }
    }

    fn push(&mut self, entry: RawEntry, deliveries: u64, counted: bool) {
        if let Some(hold) = self.holds.hold(entry.id, deliveries) {
            self.buffer.push_back(Buffered { entry, hold, counted });
        }
    }
}
