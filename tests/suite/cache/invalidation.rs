use futures_util::FutureExt;
use respire::Client;
use respire_cache::Cache;
use respire_tests::{Server, eventually};

use super::rig::{Db, LONG, cluster, ms, patient, stored, until};
use crate::runners::on_every_topology;

#[test]
fn a_read_after_a_write_is_never_stale() {
    on_every_topology(|redis| async move {
        let db = Db::default();
        let (writer, other) = (patient(&redis).local(10).build(), patient(&redis).build());
        for version in 0..2000 {
            db.set(1, version);
            match version % 2 {
                0 => writer.invalidate(1).await.unwrap(),
                _ => writer.put(1, &version).await.unwrap(),
            }
            assert_eq!(
                db.read(if version % 5 == 0 { &other } else { &writer }, 1).await,
                Some(version)
            );
        }
    });
}

#[test]
fn every_local_level_hears() {
    on_every_topology(|redis| async move {
        let db = Db::with([(1, 10), (2, 10)]);
        let (a, b) = (patient(&redis).build(), patient(&redis).local(10).local_ttl(LONG).build());
        db.warm(&b, 2).await;
        for version in 11..15 {
            db.warm(&b, 1).await;
            db.set(1, version);
            match version {
                11 => a.invalidate(1).await.unwrap(),
                12 => a.put(1, &version).await.unwrap(),
                13 => {
                    redis.del(["t:{1}"]).await.unwrap();
                    redis.publish("t:notices", "drop - 1").await.unwrap();
                }
                _ => a.clear().await.unwrap(),
            }
            db.until_reads(&b, 1, version).await;
            db.warm(&b, 1).await;
            assert_eq!(b.stats().local.entries, if version < 14 { 2 } else { 1 });
        }
    });
}

#[test]
fn a_load_from_before_an_invalidation_is_neither_stored_nor_joined() {
    on_every_topology(|redis| async move {
        let (a, b) = (patient(&redis).local(10).build(), patient(&redis).build());
        for id in 0..4 {
            let db = Db::with([(id, 10)]);
            let stuck = db.stuck(&a, id).await;
            db.set(id, 11);
            match id {
                0 => a.invalidate(id).await.unwrap(),
                1 => b.invalidate(id).await.unwrap(),
                2 => b.put(id, &11).await.unwrap(),
                _ => b.clear().await.unwrap(),
            }
            assert_eq!(db.read(&a, id).await, Some(11));
            assert_eq!(stuck.finish().await, Some(10));
            assert_eq!((db.read(&a, id).await, db.read(&b, id).await), (Some(11), Some(11)));
        }
    });
}

#[test]
fn that_holds_even_if_no_notice_arrives() {
    on_every_topology(|redis| async move {
        let (db, cache) = (Db::with([(1, 10)]), patient(&redis).local(10).build());
        let stuck = db.stuck(&cache, 1).await;
        db.set(1, 11);
        redis.del(["t:{1}"]).await.unwrap();
        let mut later = Box::pin(db.read(&cache, 1));
        assert!((&mut later).now_or_never().is_none());
        assert_eq!(stuck.finish().await, Some(10));
        assert_eq!((stored(&redis, 1).await, cache.stats().local.entries), (None, 0));
        assert_eq!(later.await, Some(11));
    });
}

#[test]
fn an_invalidation_completes_without_its_caller() {
    on_every_topology(|redis| async move {
        let cache = patient(&redis).build();
        cache.put(1, &10).await.unwrap();
        let _ = cache.invalidate(1).now_or_never();
        drop(cache);
        eventually("the entry is gone", || async { stored(&redis, 1).await.is_none() }).await;
    });
}

#[tokio::test]
async fn a_failed_invalidation_is_reported_and_drops_the_local_copy() {
    let server = Server::start();
    let redis = Client::connect(server.url()).await.unwrap();
    let (db, cache) = (Db::with([(1, 10)]), patient(&redis).local(10).build());
    db.warm(&cache, 1).await;
    server.call(["ACL", "SETUSER", "default", "-del"]);
    assert!(cache.invalidate(1).await.is_err());
    assert_eq!((cache.stats().failed_invalidations, cache.stats().local.entries), (1, 0));
    let _ = cache.invalidate(1).now_or_never();
    until("the failure is counted", || cache.stats().failed_invalidations == 2).await;
}

#[test]
fn nothing_is_stored_during_a_hold_off() {
    on_every_topology(|redis| async move {
        let (db, cache) = (Db::with([(1, 10), (2, 10)]), patient(&redis).local(10).build());
        patient(&redis).hold_off(LONG).build().invalidate(1).await.unwrap();
        assert_eq!(db.read(&cache, 1).await, Some(10), "from a replica that lags");
        db.set(1, 11);
        assert_eq!(db.read(&cache, 1).await, Some(11));

        patient(&redis).hold_off(ms(50)).build().invalidate(2).await.unwrap();
        db.warm(&cache, 2).await;
    });
}

#[test]
fn clearing_takes_only_its_own_keys() {
    on_every_topology(|redis| async move {
        let build = |prefix| Cache::<u64>::builder(&redis, prefix).budget(LONG).build();
        let (db, cache) = (Db::default(), build("t*"));
        cache.get_or_load_many(0..1200, |ids| db.rows(ids)).await.unwrap();
        for prefix in ["tt", "t*:more", "t*:{tenant}"] {
            build(prefix).put(1, &10).await.unwrap();
        }
        redis.set("t*:counter", 1).await.unwrap();
        cache.clear().await.unwrap();
        assert_eq!(redis.dbsize().await.unwrap(), 4);
    });
}

#[tokio::test]
async fn a_moving_slot_loses_no_invalidation() {
    let cluster = cluster();
    let redis = Client::connect(cluster.url()).await.unwrap();
    let db = Db::with([(1, 10)]);
    let (a, b) = (patient(&redis).build(), patient(&redis).local(10).local_ttl(LONG).build());
    let stuck = db.stuck(&a, 1).await;
    let slot = cluster.slot("t:{1}");
    let moving = cluster.begin_move(slot, cluster.other_primary(slot));
    moving.move_key("t:{1}");
    stuck.finish().await;
    let change = async |version| {
        db.warm(&b, 1).await;
        db.set(1, version);
        a.invalidate(1).await.unwrap();
        db.until_reads(&b, 1, version).await;
    };
    change(11).await;
    moving.finish();
    change(12).await;
    assert_eq!((db.loads(), a.stats().redis_errors, b.stats().redis_errors), (3, 0, 0));
}
