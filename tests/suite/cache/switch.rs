use respire::Client;
use respire_cache::Cache;
use respire_tests::Server;

use super::rig::{Db, LONG, ms, patient, stored, until};
use crate::runners::on_every_topology;

#[test]
fn an_instance_that_is_off_only_invalidates() {
    on_every_topology(|redis| async move {
        let (db, cache) = (Db::with([(1, 10), (2, 10)]), patient(&redis).local(10).build());
        db.warm(&cache, 1).await;
        cache.set_enabled(false);
        db.set(1, 11);
        assert_eq!(db.read(&cache, 1).await, Some(11));
        let many = cache.get_or_load_many([1, 2], |ids| db.rows(ids)).await.unwrap();
        assert_eq!(many, [Some(11.into()), Some(10.into())]);
        cache.put(1, &11).await.unwrap();
        assert_eq!((stored(&redis, 1).await, stored(&redis, 2).await), (None, None));
        cache.set_enabled(true);
        db.warm(&cache, 1).await;
        assert_eq!(db.read(&cache, 1).await, Some(11));
    });
}

#[test]
fn the_shared_switch_reaches_old_and_new_instances() {
    on_every_topology(|redis| async move {
        let db = Db::with([(1, 10)]);
        let (admin, old) = (patient(&redis).build(), patient(&redis).local(10).build());
        db.warm(&old, 1).await;
        db.set(1, 11);
        admin.disable_everywhere(LONG).await.unwrap();
        let new = patient(&redis).build();
        assert_eq!(db.read(&new, 1).await, Some(11), "from its very first read");
        db.until_reads(&old, 1, 11).await;
        admin.enable_everywhere().await.unwrap();
        until("all are on", || admin.is_enabled() && old.is_enabled() && new.is_enabled()).await;

        admin.disable_everywhere(ms(50)).await.unwrap();
        until("its time is up", || admin.is_enabled()).await;
    });
}

#[tokio::test]
async fn the_shared_switch_holds_through_an_outage_that_loses_it() {
    let server = Server::start();
    let redis = Client::connect(server.url()).await.unwrap();
    let cache = Cache::builder(&redis, "t").build();
    cache.disable_everywhere(LONG).await.unwrap();
    Db::default().read(&cache, 1).await;
    until("it listens", || cache.stats().subscribed).await;
    server.kill();
    until("it knows of the outage", || !cache.stats().subscribed).await;
    server.restart();
    until("it has looked again", || cache.stats().subscribed && server.calls("pttl") > 0).await;
    tokio::time::sleep(ms(50)).await;
    assert!(!cache.is_enabled());
    patient(&redis).build().enable_everywhere().await.unwrap();
    until("it is on", || cache.is_enabled()).await;
}

#[tokio::test]
async fn databases_share_a_channel_and_nothing_else() {
    let server = Server::start();
    let connect = async |database| Client::connect(format!("{}/{database}", server.url())).await;
    let a = patient(&connect(0).await.unwrap()).local(10).build();
    let b = patient(&connect(1).await.unwrap()).local(10).build();
    let db = Db::with([(1, 10)]);
    db.warm(&a, 1).await;
    b.disable_everywhere(LONG).await.unwrap();
    b.put(1, &99).await.unwrap();
    until("the notices have come", || a.stats().local.entries == 0).await;
    assert_eq!((db.read(&a, 1).await, db.loads(), a.is_enabled()), (Some(10), 1, true));
}
