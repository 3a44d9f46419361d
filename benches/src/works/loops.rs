//! The two ways of putting load on a client.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;

use crate::meter::{Meter, Round, Sample, thread_cpu};

/// Each of `tasks` makes its next call when its last is answered.
///
/// `call` is given the task's state and a number to pick its key by, and gives the state back.
pub async fn closed_loop<S, F>(
    state: S,
    tasks: usize,
    round: Round,
    call: impl Fn(S, usize) -> F + Copy + Send + 'static,
) -> Sample
where
    S: Clone + Send + 'static,
    F: Future<Output = S> + Send,
{
    let phase = async |round: Round| {
        let stop = Arc::new(AtomicBool::new(false));
        let timed = tasks == 1 && !round.counting;
        let task = |task: usize| {
            let (mut state, stop) = (state.clone(), stop.clone());
            tokio::spawn(async move {
                let (mut made, mut latencies) = (0, Vec::new());
                while made == 0 || !stop.load(Relaxed) {
                    let start = timed.then(Instant::now);
                    state = call(state, task * 61 + made).await;
                    latencies.extend(start.map(|start| start.elapsed()));
                    made += 1;
                    // A call that is answered from memory never yields by itself.
                    if made % 1024 == 0 {
                        tokio::task::yield_now().await;
                    }
                }
                (made as u64, latencies)
            })
        };
        let meter = Meter::start(round);
        let running: Vec<_> = (0..tasks).map(task).collect();
        tokio::time::sleep(round.length).await;
        stop.store(true, Relaxed);
        let mut results = try_join_all(running).await.expect("every reply is right");
        meter.finish(results.iter().map(|(made, _)| made).sum(), results.swap_remove(0).1)
    };
    phase(Round { length: round.length / 8, counting: false }).await;
    phase(round).await
}

/// Calls arrive at `rate`, each in a task of its own. Latency counts from when a call was due.
pub(super) async fn open_loop<S, F>(
    state: S,
    rate: f64,
    round: Round,
    call: impl Fn(S, usize) -> F + Copy + Send + 'static,
) -> Sample
where
    S: Clone + Send + 'static,
    F: Future<Output = S> + Send + 'static,
{
    closed_loop(state.clone(), 64, Round { length: round.length / 8, counting: false }, call).await;
    let runtime = tokio::runtime::Handle::current();
    let count = (rate * round.length.as_secs_f64()) as usize;
    let mut meter = Meter::start(round);
    let arrive = move || {
        let (start, cpu) = (Instant::now(), thread_cpu());
        let spawn = |n| {
            let due = start + Duration::from_secs_f64(n as f64 / rate);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let call = call(state.clone(), n);
            runtime.spawn(async move {
                call.await;
                due.elapsed()
            })
        };
        ((0..count).map(spawn).collect::<Vec<_>>(), thread_cpu() - cpu)
    };
    let (calls, harness) = tokio::task::spawn_blocking(arrive).await.expect("the arrivals");
    meter.excuse(harness);
    let mut latencies = Vec::with_capacity(count);
    for call in calls {
        latencies.push(call.await.expect("every reply is right"));
    }
    meter.finish(count as u64, latencies)
}
