//! Following a stream without a group.

use respire::ErrorKind;
use respire::commands::StreamTrim;
use respire_recipes::{Tail, TailEvent};
use respire_tests::{Proxy, Release, Server, supports};

use super::*;
use crate::runners::{on_every_topology, on_standalone};

async fn expect(tail: &mut Tail, ids: &[StreamId]) {
    for expected in ids {
        let event = soon(tail.next()).await.unwrap();
        assert!(matches!(&event, TailEvent::Entry { id, .. } if id == expected), "{event:?}");
    }
}

async fn expect_gap(tail: &mut Tail, lost: Option<u64>) {
    let lost = lost.filter(|_| supports(&[Release::redis(7, 0), Release::valkey(7, 2)]));
    assert_eq!(soon(tail.next()).await.unwrap(), TailEvent::Gap { lost });
}

async fn keep(redis: &Client, entries: u64) {
    redis.xtrim(STREAM, StreamTrim::max_len(entries)).await.unwrap();
}

#[test]
fn a_tail_starts_where_it_is_told() {
    on_every_topology(|redis| async move {
        let new = || Tail::builder(&redis, STREAM).batch(4);
        let mut early = new().start().await.unwrap();
        let mut ids = add(&redis, 0..10).await;
        let mut from_now = new().start().await.unwrap();
        let mut from_first = new().after(StreamId::MIN).start().await.unwrap();
        let mut from_third = new().after(ids[2]).start().await.unwrap();
        assert!(timeout(SHORT, from_now.next()).await.is_err());
        ids.extend(add(&redis, 10..20).await);
        expect(&mut early, &ids).await;
        expect(&mut from_now, &ids[10..]).await;
        expect(&mut from_first, &ids).await;
        expect(&mut from_third, &ids[3..]).await;
    });
}

#[tokio::test]
async fn entries_added_during_an_outage_arrive() {
    let server = Server::start();
    let proxy = Proxy::start(server.address());
    let direct = Client::connect(server.url()).await.unwrap();
    let redis = Client::connect(format!("{}?timeout=500ms", proxy.url())).await.unwrap();
    add(&direct, 0..3).await;
    let mut tail = Tail::builder(&redis, STREAM).start().await.unwrap();
    for _ in 0..2 {
        assert!(timeout(SHORT, tail.next()).await.is_err());
        proxy.refuse();
        proxy.cut_all();
        let ids = add(&direct, 0..3).await;
        assert!(timeout(Duration::from_millis(700), tail.next()).await.is_err());
        proxy.accept();
        expect(&mut tail, &ids).await;
    }
}

#[test]
fn trimming_is_a_gap_only_if_it_overtakes_the_tail() {
    on_every_topology(|redis| async move {
        add(&redis, 0..5).await;
        let mut tail = Tail::builder(&redis, STREAM).batch(2).start().await.unwrap();
        let ids = add(&redis, 0..12).await;
        keep(&redis, 13).await;
        expect(&mut tail, &ids[..2]).await;
        keep(&redis, 7).await;
        expect_gap(&mut tail, Some(3)).await;
        expect(&mut tail, &ids[5..7]).await;
        keep(&redis, 0).await;
        expect_gap(&mut tail, Some(5)).await;

        let mut late = Tail::builder(&redis, STREAM).after(ids[0]).start().await.unwrap();
        expect_gap(&mut late, None).await;
    });
}

#[test]
fn removing_what_was_read_is_no_gap() {
    respire_tests::needs!(redis(7, 0), valkey(7, 2));
    on_standalone(|redis| async move {
        let mut tail = Tail::builder(&redis, STREAM).batch(1).start().await.unwrap();
        let ids = add(&redis, 0..4).await;
        for (read, id) in (1..).zip(&ids) {
            expect(&mut tail, &[*id]).await;
            if read % 2 == 0 {
                keep(&redis, 4 - read).await;
            } else {
                redis.xdel(STREAM, [id]).await.unwrap();
            }
        }
        expect(&mut tail, &add(&redis, 0..1).await).await;
    });
}

#[test]
fn a_deleted_stream_is_a_gap_and_its_successor_is_read_whole() {
    on_standalone(|redis| async move {
        add(&redis, 0..3).await;
        let mut tail = Tail::builder(&redis, STREAM).start().await.unwrap();
        redis.del([STREAM]).await.unwrap();
        expect_gap(&mut tail, None).await;
        let id = redis.xadd(STREAM, [("n", 1)]).id(StreamId::new(1, 1)).await.unwrap();
        expect(&mut tail, &[id]).await;
    });
}

#[test]
fn an_entry_that_does_not_decode_is_one_error() {
    on_standalone(|redis| async move {
        let tail = Tail::builder(&redis, STREAM).fields::<std::collections::HashMap<String, u8>>();
        let mut tail = tail.start().await.unwrap();
        let bad = add(&redis, 256..257).await[0];
        add(&redis, 1..2).await;
        let error = soon(tail.next()).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Decode && error.message().contains(&bad.to_string()));
        let event = soon(tail.next()).await.unwrap();
        assert!(matches!(event, TailEvent::Entry { fields, .. } if fields["n"] == 1));
    });
}
