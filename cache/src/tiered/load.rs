//! Calling the loader under its leases, and writing back what it gives.

use std::sync::Arc;
use std::time::Instant;

use super::budget::{Budget, in_chunks};
use super::core::Core;
use super::entry::Record;
use super::flight::{Outcome, Value};
use super::lease::Lease;
use super::memory::Lead;

/// An id that is to be loaded.
pub(super) struct Job<T: Send + Sync + 'static> {
    pub(super) index: usize,
    /// `None` if the followers have been given a stale value.
    pub(super) lead: Option<Lead<T>>,
    pub(super) basis: Basis,
    /// A stale value, and until when it may stand in for an error.
    pub(super) fallback: Option<(Arc<T>, Instant)>,
}

/// What one call of a loader gave.
pub(super) struct Rows<T> {
    /// One for each id that it was asked for.
    pub(super) values: Vec<Option<T>>,
    /// It also gave a row for some other id, which may be a missing one in another spelling.
    pub(super) has_strays: bool,
}

/// Why an id is loaded here. Only a leased load is stored.
pub(super) enum Basis {
    Leased(Lease),
    /// A hold-off, the off switch, or a wait that went on too long.
    Unleased,
    Outage,
}

/// What is known, after a load, of invalidations during it.
#[derive(Clone, Copy)]
enum Verdict {
    /// The lease was still held, so there was none.
    Undisturbed,
    /// There was one, or there was no lease to tell.
    Doubtful,
    /// Redis did not say.
    Unknown,
}

impl<T: Send + Sync + 'static> Job<T> {
    pub(super) fn lease(&self) -> Option<&Lease> {
        match &self.basis {
            Basis::Leased(lease) => Some(lease),
            Basis::Unleased | Basis::Outage => None,
        }
    }
}

impl<T: Send + Sync + 'static> Core<T> {
    /// Loads the jobs in one call, settles their flights, and gives each one's index and value.
    pub(super) async fn load<E, F>(
        &self,
        jobs: Vec<Job<T>>,
        loader: impl FnOnce(Vec<usize>) -> F,
        budget: &mut Budget,
    ) -> Result<Vec<(usize, Value<T>)>, Arc<E>>
    where
        E: Send + Sync + 'static,
        F: Future<Output = Result<Rows<T>, E>>,
    {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let leads = || jobs.iter().filter_map(|job| job.lead.as_ref());
        leads().for_each(|lead| lead.advance());
        if jobs.iter().any(|job| job.lease().is_some()) {
            // Tokio keeps a thread's newest task from other threads. If that were a lease's
            // renewal, a loader that computes without yielding would hold it up.
            tokio::spawn(async {});
        }
        let mut began = Instant::now();
        let call = self.call_loader(|| {
            leads().for_each(|lead| lead.advance());
            began = Instant::now();
            loader(jobs.iter().map(|job| job.index).collect())
        });
        let loaded = call.await;
        let has_strays = loaded.as_ref().is_ok_and(|rows| rows.has_strays);
        let results: Vec<_> = match loaded {
            Ok(rows) => rows.values.into_iter().map(|value| Ok(value.map(Arc::new))).collect(),
            Err(error) => vec![Err(error); jobs.len()],
        };

        let (mut bases, mut rest) = (Vec::new(), Vec::new());
        for (Job { index, lead, basis, fallback }, result) in jobs.into_iter().zip(results) {
            let record = match (&basis, &result) {
                (_, Ok(None)) if has_strays => Record::default(),
                (Basis::Leased(_), Ok(value)) => self.record(value.as_deref()),
                _ => Record::default(),
            };
            rest.push((index, lead, fallback, result, record.fresh_for()));
            bases.push((basis, record));
        }
        let sent = Instant::now();
        let verdicts = self.write_back(bases, budget).await;

        let mut values = Vec::new();
        for ((index, lead, fallback, result, fresh_for), verdict) in rest.into_iter().zip(verdicts)
        {
            let spoiled = lead.as_ref().is_some_and(|lead| lead.is_spoiled());
            let result = result.or_else(|error| self.stand_in(fallback, verdict, spoiled, error));
            let (outcome, fresh_for) = match (result.clone(), verdict) {
                (Err(error), _) => (Outcome::Failed(error), None),
                (Ok(value), Verdict::Undisturbed) => (Outcome::Value(value, sent), fresh_for),
                (Ok(value), Verdict::Doubtful) => (Outcome::Value(value, began), None),
                (Ok(value), Verdict::Unknown) => (Outcome::Unchecked(value), None),
            };
            if let Some(lead) = lead {
                lead.settle(outcome, fresh_for.map(|time| self.keep_until(sent, time)));
            }
            values.push(result.map(|value| (index, value)));
        }
        values.into_iter().collect()
    }

    /// Calls a loader, within the cap on concurrent loads.
    pub(super) async fn call_loader<R, E, F>(&self, loader: impl FnOnce() -> F) -> Result<R, Arc<E>>
    where
        F: Future<Output = Result<R, E>>,
    {
        let _permit = self.load_permits.acquire().await;
        let start = Instant::now();
        let result = loader().await;
        self.remote.recorder.count_load(start.elapsed(), result.is_err());
        result.map_err(Arc::new)
    }

    fn record(&self, value: Option<&T>) -> Record {
        match value.map(|value| self.codec.encode(value)).transpose() {
            Ok(payload) => Record::entry(payload, self.settings()),
            Err(cause) => {
                self.count(|stats| stats.codec_errors += 1);
                self.remote.warn("a value cannot be encoded, so it is not cached", &cause);
                Record::default()
            }
        }
    }

    /// Ends the leases. That goes on after the budget has run out or the reader has gone.
    async fn write_back(&self, bases: Vec<(Basis, Record)>, budget: &mut Budget) -> Vec<Verdict> {
        let (mut verdicts, mut writes) = (Vec::new(), Vec::new());
        for (position, (basis, record)) in bases.into_iter().enumerate() {
            let unleased = matches!(basis, Basis::Unleased);
            verdicts.push(if unleased { Verdict::Doubtful } else { Verdict::Unknown });
            if let Basis::Leased(lease) = basis {
                let remote = self.remote.clone();
                writes.push(async move {
                    let held = lease.finish(record).await;
                    Some((position, held.inspect_err(|error| remote.report_failure(error)).ok()?))
                });
            }
        }
        if !writes.is_empty() {
            budget.extend_for(writes.len());
            let answers = budget.spend(tokio::spawn(in_chunks(writes))).await.and_then(Result::ok);
            for (position, held) in answers.into_iter().flatten().flatten() {
                verdicts[position] = if held { Verdict::Undisturbed } else { Verdict::Doubtful };
            }
        }
        verdicts
    }

    /// A stale value in place of an error, unless it has been invalidated or grown too old.
    fn stand_in<E>(
        &self,
        fallback: Option<(Arc<T>, Instant)>,
        verdict: Verdict,
        spoiled: bool,
        error: E,
    ) -> Result<Value<T>, E> {
        let valid = match verdict {
            Verdict::Undisturbed => true,
            Verdict::Doubtful => false,
            Verdict::Unknown => !spoiled,
        };
        let (value, _) =
            fallback.filter(|(_, until)| valid && Instant::now() < *until).ok_or(error)?;
        self.count(|stats| stats.stale += 1);
        Ok(Some(value))
    }
}
