//! What the contestants are asked to do. Every reply is checked.

mod loops;
mod messages;
pub mod raw;

use std::time::Duration;

pub use self::loops::closed_loop;
use self::loops::open_loop;
use crate::contestants::{Contestant, Reader};
use crate::data::{ELEMENTS, ENTRIES, Entry, blob, entry};
use crate::meter::{Meter, Round, Sample};
use crate::target::Target;

/// One kind of work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// GET from this many tasks. From one, the latency of each call is taken too.
    Get(usize),
    /// GET from this many tasks, of keys that have all been read before.
    Hit(usize),
    /// SET from this many tasks.
    Set(usize),
    /// INCR from this many tasks.
    Incr(usize),
    /// This many GETs a second, however long the earlier ones take.
    Arrivals(f64),
    /// Pipelines of this many GETs. Each GET counts as an operation.
    Pipeline(usize),
    /// A list into strings.
    Lrange,
    /// A hash into a map.
    Hgetall,
    /// A sorted set into members and scores.
    Zrange,
    /// A stream into ids and fields.
    Xrange,
    /// Writes a value of this many bytes.
    SetBlob(usize),
    /// Reads a value of this many bytes.
    GetBlob(usize),
    /// Connects, reads a value of this many bytes, and rests.
    Idle(usize),
    /// Receives 64-byte messages.
    Messages,
}

impl Work {
    /// Puts in place what only this work reads.
    pub fn prepare(self, target: &Target) {
        if let Self::GetBlob(len) | Self::Idle(len) = self {
            target.server().call([&b"SET"[..], b"blob", &blob(len)]);
        }
    }
}

/// Runs one round of GETs, for something that does nothing else.
pub async fn read<R: Reader>(work: Work, target: &Target, round: Round) -> Option<Sample> {
    let reader = R::connect(target).await?;
    match work {
        Work::Get(tasks) => Some(closed_loop(reader, tasks, round, checked_get).await),
        Work::Hit(tasks) => Some(hits(reader, tasks, target, round).await),
        _ => None,
    }
}

/// A turn of the loop reads every key, since timing a single hit would take as long as the hit.
async fn hits<R: Reader>(reader: R, tasks: usize, target: &Target, round: Round) -> Sample {
    let read_all = |mut reader: R, first: usize| async move {
        for Entry { key, value, .. } in (first..first + ENTRIES.len()).map(entry) {
            assert_eq!(reader.get(key).await.as_ref(), Some(value));
        }
        // Or two tasks could keep the timer that ends the round from firing.
        tokio::task::yield_now().await;
        reader
    };
    let reader = read_all(reader, 0).await;
    let asked = target.server().calls("get");
    let sample = closed_loop(reader, tasks, round, read_all).await;
    assert_eq!(target.server().calls("get"), asked, "every read is a hit");
    each_of(ENTRIES.len(), sample)
}

/// The figures for each operation, where a turn of the loop made `len` of them.
fn each_of(len: usize, turns: Sample) -> Sample {
    let len = len as f64;
    Sample {
        rate: turns.rate * len,
        cpu: turns.cpu / len,
        allocations: turns.allocations / len,
        ..turns
    }
}

async fn checked_get<R: Reader>(mut reader: R, n: usize) -> R {
    let Entry { key, value, .. } = entry(n);
    assert_eq!(reader.get(key).await.as_ref(), Some(value));
    reader
}

/// Runs one round.
pub async fn run<C: Contestant>(work: Work, target: &Target, round: Round) -> Option<Sample> {
    if let Work::Idle(len) = work {
        let meter = Meter::start(round);
        let mut client = C::connect(target).await?;
        assert_eq!(client.get_blob().await.len(), len);
        tokio::time::sleep(Duration::from_millis(250)).await;
        return Some(meter.finish(1, Vec::new()));
    }
    let client = C::connect(target).await?;
    let elements = &ENTRIES[..ELEMENTS];
    let values = move || elements.iter().map(|entry| &entry.value);
    Some(match work {
        Work::Get(tasks) => closed_loop(client, tasks, round, checked_get).await,
        Work::Set(tasks) => {
            closed_loop(client, tasks, round, |mut client, n| async move {
                client.set(&entry(n).key, &entry(n).value).await;
                client
            })
            .await
        }
        Work::Incr(tasks) => {
            closed_loop(client, tasks, round, |mut client, n| async move {
                assert!(client.incr(&entry(n).counter).await > 0);
                client
            })
            .await
        }
        Work::Arrivals(rate) => open_loop(client, rate, round, checked_get).await,
        Work::Pipeline(len) => {
            let sample = closed_loop(client, 1, round, move |mut client, n| async move {
                let entries = &ENTRIES[n % (ENTRIES.len() - len)..][..len];
                let expected = entries.iter().map(|entry| Some(&entry.value));
                assert!(client.pipeline(entries).await.iter().map(Option::as_ref).eq(expected));
                client
            })
            .await;
            each_of(len, sample)
        }
        Work::Lrange => {
            closed_loop(client, 1, round, move |mut client, _| async move {
                assert!(client.lrange().await.iter().eq(values()));
                client
            })
            .await
        }
        Work::Hgetall => {
            closed_loop(client, 1, round, move |mut client, n| async move {
                let (hash, Entry { key, value, .. }) =
                    (client.hgetall().await, &elements[n % ELEMENTS]);
                assert_eq!((hash.len(), &hash[key]), (ELEMENTS, value));
                client
            })
            .await
        }
        Work::Zrange => {
            closed_loop(client, 1, round, move |mut client, _| async move {
                let expected = values().enumerate().map(|(n, member)| (member, n as f64 * 1.5));
                assert!(
                    client
                        .zrange()
                        .await
                        .iter()
                        .map(|(member, score)| (member, *score))
                        .eq(expected)
                );
                client
            })
            .await
        }
        Work::Xrange => {
            closed_loop(client, 1, round, move |mut client, _| async move {
                assert!(client.xrange().await.iter().map(|(_, fields)| &fields[3]).eq(values()));
                client
            })
            .await
        }
        Work::SetBlob(len) => {
            closed_loop((client, blob(len)), 1, round, |(mut client, value), _| async move {
                client.set_blob(value.clone()).await;
                (client, value)
            })
            .await
        }
        Work::GetBlob(len) => {
            closed_loop((client, blob(len)), 1, round, |(mut client, value), _| async move {
                assert!(client.get_blob().await == value);
                (client, value)
            })
            .await
        }
        Work::Messages => messages::receive(client, target, round).await,
        Work::Hit(_) | Work::Idle(_) => return None,
    })
}
