//! Writing to a stream, and the ways of reading one.

use std::future::ready;

use respire::StreamId;
use respire_recipes::{Tail, TailEvent, Worker};
use tokio::sync::Notify;

use super::collections::fill;
use crate::contestants::Contestant;
use crate::meter::Sample;
use crate::row::Trial;

/// How long the stream is that a group reads again and again.
const BACKLOG: usize = 10_000;

/// The size is in fields.
pub(crate) async fn add<C: Contestant>(
    trial @ Trial { data, size, .. }: Trial<'_>,
) -> Option<Sample> {
    trial.target.emptied().await;
    let client = C::connect(trial.target).await?;
    Some(repeat!(trial, client.clone(), |mut client, n| {
        assert!(client.xadd(data.run(n, size)).await.contains('-'));
    }))
}

/// The size is the entries in a read, each of which counts as an operation.
pub(crate) async fn read_group<C: Contestant>(mut trial: Trial<'_>) -> Option<Sample> {
    let size = std::mem::replace(&mut trial.size, BACKLOG);
    let (entries, server) = (fill(trial).await, trial.target.server());
    server.call(["XGROUP", "DESTROY", "stream", "group"]);
    server.call(["XGROUP", "CREATE", "stream", "group", "0"]);
    let client = C::connect(trial.target).await?;
    let sample = repeat!(trial, (client.clone(), server.admin()), |(mut client, mut admin), n| {
        let first = n * size % BACKLOG;
        if first == 0 {
            admin.call(["XGROUP", "SETID", "stream", "group", "0"]);
        }
        let (read, acknowledged) = client.read_and_ack(size).await;
        let expected = entries[first..][..size].iter().map(|entry| &entry.value);
        assert!(acknowledged == size && read.iter().map(|fields| &fields[3]).eq(expected));
    });
    Some(sample.each_of(size))
}

/// A new worker starts, handles the whole stream and stops. Each entry counts as an operation.
pub(crate) async fn worker(trial: Trial<'_>) -> Option<Sample> {
    let (entries, redis) = (fill(trial).await, trial.target.respire().await);
    let sample = repeat!(trial, redis.clone(), |redis, _| {
        let worker = Worker::builder(&redis, "stream", "group").start().await.unwrap();
        let (mut expected, done) = (entries.iter(), Notify::new());
        let running = worker.run(8, done.notified(), |job| {
            assert_eq!(job.fields.get("value"), expected.next().map(|entry| &entry.value[..]));
            if expected.len() == 0 {
                done.notify_one();
            }
            ready(Ok::<_, respire::Error>(()))
        });
        running.await.unwrap();
        redis.command("XGROUP").args(["DESTROY", "stream", "group"]).await.unwrap();
    });
    Some(sample.each_of(trial.size))
}

/// A new tail reads the whole stream. Each entry counts as an operation.
pub(crate) async fn tail(trial: Trial<'_>) -> Option<Sample> {
    let (entries, redis) = (fill(trial).await, trial.target.respire().await);
    let sample = repeat!(trial, redis.clone(), |redis, _| {
        let mut tail = Tail::builder(&redis, "stream").after(StreamId::MIN).start().await.unwrap();
        for entry in entries {
            let TailEvent::Entry { fields, .. } = tail.next().await.unwrap() else {
                panic!("a gap")
            };
            assert_eq!(fields.get("value"), Some(&entry.value[..]));
        }
    });
    Some(sample.each_of(trial.size))
}
