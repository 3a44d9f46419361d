//! A cache's figures, through the `metrics` crate.

use std::sync::{Arc, Weak};
use std::time::Duration;

use metrics::{Counter, Gauge, Label, counter, gauge, histogram};
use respire::{Error, ErrorKind, Result};
use tokio::runtime::Handle;

use super::cache::Core;
use super::{Cache, Stats};

const SAMPLE_EVERY: Duration = Duration::from_secs(1);

type Figure = fn(&Stats) -> u64;

/// The name, the level if it is about one, and the figure.
const COUNTERS: &[(&str, Option<&str>, Figure)] = &[
    ("respire_cache_hits_total", Some("local"), |stats| stats.local.hits),
    ("respire_cache_hits_total", Some("redis"), |stats| stats.redis_hits),
    ("respire_cache_misses_total", Some("local"), |stats| stats.local.misses),
    ("respire_cache_misses_total", Some("redis"), |stats| stats.redis_misses),
    ("respire_cache_errors_total", Some("redis"), |stats| stats.redis_errors),
    ("respire_cache_errors_total", Some("loader"), |stats| stats.load_errors),
    ("respire_cache_loads_total", None, |stats| stats.loads),
    ("respire_cache_merged_total", None, |stats| stats.merged),
    ("respire_cache_stale_total", None, |stats| stats.stale),
    ("respire_cache_filtered_total", None, |stats| stats.filtered),
    ("respire_cache_codec_errors_total", None, |stats| stats.codec_errors),
    ("respire_cache_failed_invalidations_total", None, |stats| stats.failed_invalidations),
    ("respire_cache_local_evictions_total", None, |stats| stats.local.evictions),
    ("respire_cache_local_expirations_total", None, |stats| stats.local.expirations),
];

const GAUGES: &[(&str, Figure)] = &[
    ("respire_cache_local_entries", |stats| stats.local.entries as u64),
    ("respire_cache_local_bytes", |stats| stats.local.bytes),
    ("respire_cache_subscribed", |stats| stats.subscribed.into()),
];

impl<T: Send + Sync + 'static> Cache<T> {
    /// Reports to the installed [`metrics`] recorder from now on, with its prefix as the label
    /// `cache`: each load's duration as it ends, and the figures of [`stats`](Self::stats) every
    /// second. Instances with one prefix add up.
    ///
    /// Install the recorder first. A second call does nothing.
    ///
    /// # Errors
    ///
    /// Outside a tokio runtime.
    pub fn record_metrics(&self) -> Result<()> {
        let runtime = Handle::try_current().map_err(|_| {
            Error::new(ErrorKind::Usage, "a cache's metrics need a tokio runtime to sample them")
        })?;
        let remote = &self.0.remote;
        remote.recorder.load_times.get_or_init(|| {
            let cache = Label::new("cache", remote.prefix.to_string());
            runtime.spawn(Sampler::new(&cache).follow(Arc::downgrade(&self.0)));
            histogram!("respire_cache_load_duration_seconds", vec![cache])
        });
        Ok(())
    }
}

/// Reports changes, not totals, since another instance may share its series.
struct Sampler {
    counters: Vec<(Counter, Figure)>,
    gauges: Vec<(Gauge, Figure)>,
    last: Stats,
}

impl Sampler {
    fn new(cache: &Label) -> Self {
        let counters = COUNTERS.iter().map(|&(name, level, figure)| {
            let mut labels = vec![cache.clone()];
            labels.extend(level.map(|level| Label::new("level", level)));
            (counter!(name, labels), figure)
        });
        let gauges =
            GAUGES.iter().map(|&(name, figure)| (gauge!(name, vec![cache.clone()]), figure));
        Self { counters: counters.collect(), gauges: gauges.collect(), last: Stats::default() }
    }

    async fn follow<T: Send + Sync + 'static>(mut self, cache: Weak<Core<T>>) {
        while let Some(stats) = cache.upgrade().map(|core| Cache(core).stats()) {
            for (counter, figure) in &self.counters {
                counter.increment(figure(&stats).saturating_sub(figure(&self.last)));
            }
            for (gauge, figure) in &self.gauges {
                gauge.increment(figure(&stats) as f64 - figure(&self.last) as f64);
            }
            self.last = stats;
            tokio::time::sleep(SAMPLE_EVERY).await;
        }
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        for (gauge, figure) in &self.gauges {
            gauge.decrement(figure(&self.last) as f64);
        }
    }
}
