use std::sync::Arc;
use std::time::Instant;

use foldhash::{HashMap, HashMapExt};
use respire::{Arg, OneArg};

use super::budget::Budget;
use super::cache::Cache;
use super::core::Core;
use super::flight::Value;
use super::glance::Wanted;
use super::id::Id;
use super::load::Rows;
use super::read::Read;

impl<T: Send + Sync + 'static> Cache<T> {
    /// Like [`get_or_load`](Self::get_or_load) for many ids, with a value for each, in their order.
    /// This is also the way to warm a cache.
    ///
    /// It takes one round trip to each node for every 1,000 ids. Those that are missing take one
    /// more, one call of `loader` for all, and one write-back. `loader` gets each id once and gives
    /// the rows that exist, in any order. It is called again only to take over ids that another
    /// reader was loading.
    ///
    /// A row must come with its id as it was asked for, byte for byte. Any other row is dropped
    /// with a warning, and no id of that call is then remembered as absent.
    ///
    /// ```no_run
    /// # use std::{collections::HashMap, io, sync::Arc};
    /// # async fn titles(ids: Vec<u64>) -> io::Result<HashMap<u64, String>> { Ok(HashMap::new()) }
    /// # async fn example(cache: respire_cache::Cache<String>) -> Result<(), Arc<io::Error>> {
    /// let page = cache.get_or_load_many([3, 1, 2], |missing| titles(missing)).await?;
    /// # Ok(()) }
    /// ```
    pub async fn get_or_load_many<K, R, E, F>(
        &self,
        ids: impl IntoIterator<Item = K>,
        mut loader: impl FnMut(Vec<K>) -> F,
    ) -> Result<Vec<Option<Arc<T>>>, Arc<E>>
    where
        K: Arg + Clone,
        R: IntoIterator<Item = (K, T)>,
        E: Send + Sync + 'static,
        F: Future<Output = Result<R, E>>,
    {
        let (core, arrived) = (&*self.0, Instant::now());
        let enabled = !core.switch.is_off(arrived);
        let (mut values, mut wanted, mut strays) = (Vec::new(), Vec::new(), Vec::new());
        for (position, id) in ids.into_iter().enumerate() {
            let written = OneArg::new("id", &id);
            let Some(name) = core.usable(&written) else {
                strays.push((position, id));
                values.push(None);
                continue;
            };
            let local = enabled.then(|| core.memory.get(name, arrived)).flatten();
            if local.is_none() {
                wanted.push(Wanted { position, id, key: core.remote.prefix.tag(name) });
            }
            values.push(local.flatten());
        }
        // A row can be matched to an unusable id only by asking for that id alone.
        for (position, id) in strays {
            let rows = core.call_loader(|| loader(vec![id])).await?;
            values[position] = rows.into_iter().next().map(|(_, row)| Arc::new(row));
        }
        if wanted.is_empty() {
            return Ok(values);
        }

        let repeats = take_repeats(&mut wanted);
        let mut budget =
            Some(Budget::new(core.settings().budget)).filter(|_| !core.is_bypassed(arrived));
        if let Some(budget) = &mut budget {
            wanted = core.glance(wanted, &mut values, budget).await;
        }
        if !wanted.is_empty() {
            let positions: Vec<_> = wanted.iter().map(|one| one.position).collect();
            let found = Box::pin(core.read_many(wanted, arrived, budget, loader)).await?;
            positions.into_iter().zip(found).for_each(|(position, value)| values[position] = value);
        }
        for (position, first) in repeats {
            values[position] = values[first].clone();
        }
        Ok(values)
    }
}

/// Leaves each id once, and gives the position of each repeat with that of its first.
fn take_repeats<K>(wanted: &mut Vec<Wanted<K>>) -> Vec<(usize, usize)> {
    let mut firsts = HashMap::with_capacity(wanted.len());
    let pairs =
        wanted.iter().map(|one| (one.position, *firsts.entry(&one.key).or_insert(one.position)));
    let repeats: Vec<_> = pairs.filter(|(position, first)| position != first).collect();
    if !repeats.is_empty() {
        wanted
            .retain(|one| repeats.binary_search_by_key(&one.position, |repeat| repeat.0).is_err());
    }
    repeats
}

impl<T: Send + Sync + 'static> Core<T> {
    /// A value for each id that a glance did not find. Without a `budget`, it only calls the loader.
    async fn read_many<K, R, E, F>(
        &self,
        wanted: Vec<Wanted<K>>,
        arrived: Instant,
        budget: Option<Budget>,
        mut loader: impl FnMut(Vec<K>) -> F,
    ) -> Result<Vec<Value<T>>, Arc<E>>
    where
        K: Arg + Clone,
        R: IntoIterator<Item = (K, T)>,
        E: Send + Sync + 'static,
        F: Future<Output = Result<R, E>>,
    {
        let (mut missing, mut originals, mut indices) = (Vec::new(), Vec::new(), HashMap::new());
        for Wanted { id, key, .. } in wanted {
            let name: Arc<[u8]> = OneArg::new("id", &id).bytes().unwrap_or_default().into();
            indices.insert(name.clone(), missing.len());
            missing.push(Id { name, key });
            originals.push(id);
        }
        let (indices, count) = (&indices, missing.len());
        let mut load = move |wanted: Vec<usize>| {
            let rows = loader(wanted.iter().map(|index| originals[*index].clone()).collect());
            async move {
                let index = |id: K| indices.get(OneArg::new("id", id).bytes().ok()?).copied();
                let rows = rows.await?.into_iter().map(|(id, row)| (index(id), row));
                let mut rows: HashMap<Option<usize>, T> = rows.collect();
                let values = wanted.iter().map(|index| rows.remove(&Some(*index))).collect();
                let has_strays = !rows.is_empty();
                if has_strays {
                    let cause = "the loader gave an id that it was not asked for, byte for byte";
                    self.remote.warn("a batch's missing rows are not cached as absent", &cause);
                }
                Ok(Rows { values, has_strays })
            }
        };
        let Some(budget) = budget else {
            let rows = self.call_loader(|| load((0..count).collect())).await?;
            return Ok(rows.values.into_iter().map(|row| row.map(Arc::new)).collect());
        };
        let mut read = Read::new(self, &missing, arrived).after_glance(budget);
        read.run(load).await?;
        Ok(read.values)
    }
}
