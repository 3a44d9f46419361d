//! The task that keeps an instance in step with the others.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;
use respire::{ErrorKind, Event, Subscription};
use tokio::sync::{Notify, watch};
use tokio::task::{AbortHandle, unconstrained};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::memory::Memory;
use super::notice::Notice;
use super::remote::Remote;
use super::switch::Switch;

/// A lost subscription is silent until it is back, so it has to be asked.
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// How long one check holds, should this task be starved or its runtime end.
const TRUST_FOR: Duration = Duration::from_secs(1);
const SUBSCRIBE_AGAIN_AFTER: Duration = Duration::from_millis(500);
/// Bounds the harm of a lost notice.
const READ_SWITCH_EVERY: Duration = Duration::from_secs(5);

/// Starts the task on first use, again if its runtime has ended, and stops it when dropped.
#[derive(Default)]
pub(super) struct Listener {
    running: Mutex<Option<(AbortHandle, watch::Receiver<bool>)>>,
    /// The task is alive and past its start, which a read can learn without the lock.
    settled: Arc<AtomicBool>,
}

struct Task<T> {
    remote: Arc<Remote>,
    memory: Arc<Memory<T>>,
    switch: Arc<Switch>,
    settled: Arc<AtomicBool>,
    /// The first attempt to subscribe has ended.
    tried: Notify,
    switch_changed: Notify,
}

impl Listener {
    /// Gives something to wait on while the task has yet to read the switch and subscribe.
    pub(super) fn start<T: Send + Sync + 'static>(
        &self,
        remote: &Arc<Remote>,
        memory: &Arc<Memory<T>>,
        switch: &Arc<Switch>,
    ) -> Option<watch::Receiver<bool>> {
        if self.settled.load(Acquire) {
            return None;
        }
        let mut running = self.running.lock();
        running.take_if(|(task, _)| task.is_finished());
        let (_, ready) = running.get_or_insert_with(|| {
            let task = Task {
                remote: remote.clone(),
                memory: memory.clone(),
                switch: switch.clone(),
                settled: self.settled.clone(),
                tried: Notify::new(),
                switch_changed: Notify::new(),
            };
            let (announce, ready) = watch::channel(false);
            (tokio::spawn(task.run(announce)).abort_handle(), ready)
        });
        let is_ready = *ready.borrow();
        (!is_ready).then(|| ready.clone())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some((task, _)) = self.running.get_mut() {
            task.abort();
        }
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.settled.store(false, Release);
    }
}

impl<T: Send + Sync + 'static> Task<T> {
    async fn run(self, ready: watch::Sender<bool>) {
        self.memory.trust.end();
        tokio::select! {
            () = self.follow_channel() => {}
            () = self.follow_switch(&ready) => {}
        }
        // The client is closed for good, and a task that ended would be started again.
        self.memory.trust.end();
        self.memory.forget_all();
        ready.send_replace(true);
        pending().await
    }

    async fn follow_switch(&self, ready: &watch::Sender<bool>) {
        // The first read can do without the subscription, so it keeps half of its budget.
        let subscribed = timeout(self.remote.settings.budget / 2, self.tried.notified());
        let (mut read, _) = tokio::join!(self.switch.refresh(), subscribed);
        self.remote.count_shards();
        ready.send_replace(true);
        self.settled.store(true, Release);
        loop {
            if let Err(error) = read {
                self.remote.warn("the cache cannot read its off switch", &error);
            }
            let _ = timeout(READ_SWITCH_EVERY, self.switch_changed.notified()).await;
            read = self.switch.refresh().await;
            self.remote.count_shards();
        }
    }

    async fn follow_channel(&self) {
        let Some(mut notices) = self.subscribe().await else { return };
        self.catch_up();
        self.check(&mut notices);
        self.tried.notify_one();
        let mut checks = interval(CHECK_EVERY);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                event = notices.next() => match event {
                    Some(event) => self.obey(&event),
                    None => return,
                },
                _ = checks.tick() => self.check(&mut notices),
            }
        }
    }

    async fn subscribe(&self) -> Option<Subscription> {
        loop {
            match self.remote.redis.subscribe([&self.remote.channel]).await {
                Ok(notices) => return Some(notices),
                Err(error) if error.kind() == ErrorKind::Closed => return None,
                Err(error) => self.remote.warn("the cache cannot hear invalidations", &error),
            }
            self.tried.notify_one();
            sleep(SUBSCRIBE_AGAIN_AFTER).await;
        }
    }

    fn check(&self, notices: &mut Subscription) {
        let now = Instant::now();
        if notices.status().is_err() {
            return self.memory.trust.end();
        }
        // The gap of an outage that has just ended may still be queued.
        while let Some(Some(event)) = unconstrained(notices.next()).now_or_never() {
            self.obey(&event);
        }
        self.memory.trust.set(now + TRUST_FOR);
    }

    fn obey(&self, event: &Event) {
        let Event::Message(message) = event else { return self.catch_up() };
        let (notice, sender) = Notice::decode(message.payload());
        match notice {
            Notice::Done(name) => self.memory.rouse(name),
            _ if self.remote.is_own(sender) => {}
            Notice::Drop(name) => self.memory.forget(name),
            Notice::Clear => self.memory.forget_all(),
            Notice::Switch => self.switch_changed.notify_one(),
        }
    }

    /// Does what any notice that was missed could have asked for.
    fn catch_up(&self) {
        self.memory.forget_all();
        self.switch_changed.notify_one();
    }
}
