//! Memory, tasks and descriptors.

use std::alloc::System;
use std::time::Duration;

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::clock::Stopwatch;
use crate::report;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// A run with fewer samples is still filling its pools and buffers.
const ENOUGH_SAMPLES: usize = 120;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    heap_kib: usize,
    tasks: usize,
    descriptors: usize,
}

impl Usage {
    pub(crate) fn now() -> Self {
        let heap = HEAP.stats();
        Self {
            heap_kib: heap.bytes_allocated.saturating_sub(heap.bytes_deallocated) / 1024,
            tasks: tokio::runtime::Handle::current().metrics().num_alive_tasks(),
            descriptors: std::fs::read_dir("/dev/fd").expect("a list of descriptors").count(),
        }
    }
}

/// Compares the medians of the run's second and last quarters.
pub(crate) fn check_flat(samples: &[Usage]) {
    let check = |name, read: fn(&Usage) -> usize| {
        let medians = [0, 1, 2, 3].map(|quarter| {
            let range = quarter * samples.len() / 4..(quarter + 1) * samples.len() / 4;
            let mut values: Vec<_> = samples[range].iter().map(read).collect();
            values.sort_unstable();
            values.get(values.len() / 2).copied().unwrap_or(0)
        });
        let peak = samples.iter().map(read).max().unwrap_or(0);
        let figures = format!("{name}: medians by quarter {medians:?}, peak {peak}");
        report::log("all", &figures);
        if samples.len() >= ENOUGH_SAMPLES && medians[3] > medians[1] + medians[1] / 5 {
            report::violation("all", "growth", figures);
        }
    };
    check("heap in KiB", |usage| usage.heap_kib);
    check("tasks", |usage| usage.tasks);
    check("descriptors", |usage| usage.descriptors);
}

/// Once the clients are dropped, every task and descriptor of theirs must go.
pub(crate) async fn check_released(idle: Usage) {
    let watch = Stopwatch::start();
    loop {
        let now = Usage::now();
        let figures = format!("before the clients {idle:?}, after them {now:?}");
        if now.tasks <= idle.tasks && now.descriptors <= idle.descriptors {
            return report::log("all", figures);
        }
        if watch.running_time() > Duration::from_secs(10) {
            return report::violation("all", "left behind", figures);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
