use respire::ErrorKind;
use respire_tests::eventually;

use super::rig::{Db, patient};
use crate::runners::on_every_topology;

const KEY: &str = "t:filter-4793-7";

#[test]
fn a_whole_filter_turns_away_only_ids_that_never_existed() {
    on_every_topology(|redis| async move {
        let (db, cache) =
            (Db::with((0..500).map(|id| (id, id))), patient(&redis).filter(500, 0.01).build());
        let mut build = cache.build_filter().await.unwrap();
        build.add(0..500).await.unwrap();
        db.set(9000, 1);
        cache.invalidate(9000).await.unwrap();
        build.finish().await.unwrap();
        db.set(9001, 1);
        cache.invalidate(9001).await.unwrap();

        let ids = (0..1100).chain([9000, 9001]);
        let values = cache.get_or_load_many(ids, |ids| db.rows(ids)).await.unwrap();
        assert_eq!(values.iter().flatten().count(), 502);
        let filtered = cache.stats().filtered;
        assert!((585..=600).contains(&filtered), "{filtered}");
        let leaves_nothing = || async { redis.dbsize().await.unwrap() == 1103 - filtered };
        eventually("only the filter and what was loaded are left", leaves_nothing).await;
        assert!(redis.ttl(KEY).await.unwrap().expires().is_some());
    });
}

#[test]
fn a_missing_or_half_built_filter_turns_nothing_away() {
    on_every_topology(|redis| async move {
        let (db, cache) =
            (Db::with((0..9).map(|id| (id, id))), patient(&redis).filter(500, 0.01).build());
        assert_eq!(db.read(&cache, 0).await, Some(0));
        cache.invalidate(8).await.unwrap();
        assert_eq!(db.read(&cache, 1).await, Some(1));

        let mut build = cache.build_filter().await.unwrap();
        build.add(0..2).await.unwrap();
        assert_eq!(db.read(&cache, 2).await, Some(2));
        assert_eq!(redis.del([KEY]).await.unwrap(), 1);
        cache.invalidate(8).await.unwrap();
        assert_eq!(build.finish().await.unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!(db.read(&cache, 3).await, Some(3));

        let unfiltered = patient(&redis).build().build_filter().await;
        assert_eq!(unfiltered.unwrap_err().kind(), ErrorKind::Usage);
    });
}
