//! Structs that are written and read back.

use std::sync::Arc;

use crate::contestants::Contestant;
use crate::meter::Sample;
use crate::row::Trial;

/// Prime, so that each task meets every value.
pub(super) const DIFFERENT: usize = 101;

/// The size is in bytes of free text.
pub(crate) async fn hash<C: Contestant>(trial: Trial<'_>) -> Option<Sample> {
    let Trial { target, data, size, tasks, .. } = trial;
    trial.first().await;
    let client = C::connect(target).await?;
    let profiles: Arc<[_]> = (0..DIFFERENT).map(|n| data.profile(n, size)).collect();
    Some(repeat!(trial, (client.clone(), profiles.clone()), |(mut client, profiles), n| {
        let (key, profile) = (&data.entry(n % tasks).key, &profiles[n % DIFFERENT]);
        client.set_fields(key, profile).await;
        assert_eq!(&client.get_fields(key).await, profile);
    }))
}

/// The size is in records.
pub(crate) async fn json<C: Contestant>(trial: Trial<'_>) -> Option<Sample> {
    let Trial { target, data, size, tasks, .. } = trial;
    trial.first().await;
    let (client, documents) =
        (C::connect(target).await?, Arc::new(data.documents(DIFFERENT, size)));
    Some(repeat!(trial, (client.clone(), documents.clone()), |(mut client, documents), n| {
        let (key, document) = (&data.entry(n % tasks).key, &documents[n % DIFFERENT]);
        client.set_json(key, document).await;
        assert_eq!(client.get_json(key).await.as_ref(), Some(document));
    }))
}
