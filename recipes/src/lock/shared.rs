//! Values that a client's contenders share for as long as any of them holds one.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use respire::Client;
use respire::internal::per_client;

/// The client's `T` under `key`, which `new` makes if nobody holds it.
pub(super) fn shared<K, T>(redis: &Client, key: K, new: impl FnOnce() -> T) -> Arc<T>
where
    K: Eq + Hash + Send + 'static,
    T: Send + Sync + 'static,
{
    let values = per_client::<Mutex<HashMap<K, Weak<T>>>>(redis);
    let mut values = values.lock();
    values.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
            // Room for as many again, so that the next pass is not soon.
            let in_use = values.len();
            values.reserve(in_use);
        }
        let value = Arc::new(new());
        values.insert(key, Arc::downgrade(&value));
        value
    })
}
