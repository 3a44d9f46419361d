use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use respire::{Arg, OneArg};

use super::cache::Cache;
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
        let (mut values, mut gaps, mut strays) = (Vec::new(), Vec::new(), Vec::new());
        let (mut missing, mut originals, mut indices) = (Vec::new(), Vec::new(), HashMap::new());
        for id in ids {
            let written = OneArg::new("id", &id);
            let Some(name) = core.usable(&written) else {
                strays.push((values.len(), id));
                values.push(None);
                continue;
            };
            let local = enabled.then(|| core.memory.get(name, arrived)).flatten();
            if local.is_none() {
                let named = Id::new(&core.remote.prefix, name);
                let index = *indices.entry(named.name.clone()).or_insert_with(|| {
                    missing.push(named);
                    originals.push(id);
                    missing.len() - 1
                });
                gaps.push((values.len(), index));
            }
            values.push(local.flatten());
        }
        // A row can be matched to an unusable id only by asking for that id alone.
        for (position, id) in strays {
            let rows = core.call_loader(|| loader(vec![id])).await?;
            values[position] = rows.into_iter().next().map(|(_, row)| Arc::new(row));
        }
        if missing.is_empty() {
            return Ok(values);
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
                    core.remote.warn("a batch's missing rows are not cached as absent", &cause);
                }
                Ok(Rows { values, has_strays })
            }
        };
        let found = if core.is_bypassed(arrived) {
            let rows = core.call_loader(|| load((0..count).collect())).await?;
            rows.values.into_iter().map(|row| row.map(Arc::new)).collect()
        } else {
            let mut read = Read::new(core, &missing, arrived);
            read.run(load).await?;
            read.values
        };
        for (position, index) in gaps {
            values[position] = found[index].clone();
        }
        Ok(values)
    }
}
