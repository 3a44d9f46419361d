//! Transactions, blocking pops and scripts. Each task has keys of its own.

use crate::contestants::{Contestant, Dedicated, SCRIPT, connect_each};
use crate::meter::Sample;
use crate::row::Trial;

/// The size is in INCRs, each of which counts as an operation.
pub(crate) async fn multi<C: Contestant>(trial: Trial<'_>) -> Option<Sample> {
    let Trial { target, data, size, tasks, .. } = trial;
    target.emptied().await;
    let mut clients = match C::TRANSACTIONS_OVERLAP {
        true => vec![C::connect(target).await?; tasks],
        false => connect_each(target, tasks).await?,
    };
    let sample = repeat!(trial, clients.pop().unwrap(), |mut client, n| {
        let (counts, expected) = (client.multi(data.run(n % tasks, size)).await, n / tasks + 1);
        assert!(counts.len() == size && counts.iter().all(|count| *count == expected));
    });
    Some(sample.each_of(size))
}

/// The size is in keys.
pub(crate) async fn watch<D: Dedicated>(trial: Trial<'_>) -> Option<Sample> {
    let Trial { target, data, size, tasks, .. } = trial;
    let zeros = data.run(0, tasks * size).iter().map(|entry| (&entry.counter, 0));
    target.emptied().await.mset_non_atomic(zeros).await.unwrap();
    let mut clients = D::for_tasks(target, tasks).await?;
    Some(repeat!(trial, clients.pop().unwrap(), |mut client, n| {
        let counts = client.watch_and_add(data.run(n % tasks, size)).await;
        assert!(counts.len() == size && counts.iter().all(|count| *count == n / tasks));
    }))
}

/// The size is in bytes.
pub(crate) async fn push_and_pop<D: Dedicated>(trial: Trial<'_>) -> Option<Sample> {
    let Trial { target, data, size, tasks, .. } = trial;
    trial.first().await;
    let mut clients = D::for_tasks(target, tasks).await?;
    Some(repeat!(trial, clients.pop().unwrap(), |mut client, n| {
        let (queue, job) = (&data.entry(n % tasks).key, data.text(n, size));
        let (from, popped) = client.push_and_pop(queue, job).await.expect("a job");
        assert_eq!((&from, &popped[..]), (queue, job));
    }))
}

/// The size is in arguments.
pub(crate) async fn script<C: Contestant>(
    trial @ Trial { data, size, .. }: Trial<'_>,
) -> Option<Sample> {
    super::strings::fill(trial).await;
    trial.target.server().call(["SCRIPT", "LOAD", SCRIPT]);
    let client = C::connect(trial.target).await?;
    Some(repeat!(trial, client.clone(), |mut client, n| {
        let (entry, arguments) = (data.entry(n), data.run(n, size));
        let expected = [entry].into_iter().chain(arguments).map(|entry| &entry.value);
        assert!(client.script(&entry.key, arguments).await.iter().eq(expected));
    }))
}
