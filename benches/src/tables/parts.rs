//! The parts that work without a server, beside the crates that do the same.

use crate::contestants::{REDIS_RS, RESPIRE, TTL};
use crate::goal::Against::{Named, Nobody};
use crate::goal::Goal;
use crate::goal::Metric::{Allocations, Time};
use crate::row::Row;
use crate::works::{codec, local_cache, pools};

const REDIS_PROTOCOL: &str = "redis-protocol";
const NO_ALLOCATION: Goal = Goal(Allocations, Nobody, 0.0);

pub(super) fn codec() -> Vec<Row> {
    macro_rules! decode {
        ($name:literal, $ours:ident, $reply:ident) => {
            Row::new(
                $name,
                vec![
                    entrant!(RESPIRE, codec::$ours, codec::$reply()),
                    entrant!(REDIS_RS, codec::redis_rs, codec::$reply()),
                    entrant!(REDIS_PROTOCOL, codec::redis_protocol, codec::$reply()),
                ],
            )
        };
    }
    let (owned, ranges) = (Named(REDIS_RS), Named(REDIS_PROTOCOL));
    let goals = [Goal(Time, owned, 0.1), Goal(Time, ranges, 1.0 / 3.0), NO_ALLOCATION];
    let shown = [Goal::shown(Time, owned), Goal::shown(Time, ranges)];
    let set = vec![entrant!(RESPIRE, codec::encode_set), entrant!(REDIS_RS, codec::redis_rs_set)];
    let rows = [
        decode!("Decode a small string", borrow, small_bulk).size(10_000).goals(&goals),
        decode!("Decode an array of 1000", borrow, array).size(10).goals(&goals),
        decode!("Decode a nested map", borrow, nested_map).size(100).goals(&goals),
        decode!("Decode the array, every element read", read_all, array).size(10).goals(&shown),
        decode!("Decode the map, every element read", read_all, nested_map).size(100).goals(&shown),
        Row::new("Encode a SET", set).size(10_000).goals(&[Goal(Time, owned, 0.5), NO_ALLOCATION]),
    ];
    // Worker threads allocate as they start, which would be counted.
    rows.map(Row::current_thread).into()
}

pub(super) fn pool() -> Vec<Row> {
    let row = |(name, tasks, connections)| {
        let entrants = vec![
            entrant!(RESPIRE, pools::respire),
            entrant!("deadpool", pools::deadpool),
            entrant!("bb8", pools::bb8),
        ];
        let goals = ["deadpool", "bb8"].map(|peer| Goal(Time, Named(peer), 0.5));
        let row = Row::new(format!("Checkout and return, {name}"), entrants);
        row.tasks(tasks).size(connections).goals(&goals)
    };
    [("alone", 1, 16), ("64 tasks, no queue", 64, 64), ("64 tasks queue for 8", 64, 8)]
        .map(row)
        .into()
}

pub(super) fn local_cache() -> Vec<Row> {
    macro_rules! with_ttl {
        ($ttl:expr) => {
            vec![
                entrant!(RESPIRE, local_cache::get, $ttl),
                entrant!("`get_with`", local_cache::get_with, $ttl),
                entrant!("moka", local_cache::moka, $ttl),
            ]
        };
    }
    let rows =
        [("no TTL", with_ttl!(None)), ("TTL", with_ttl!(Some(TTL)))].map(|(ttl, entrants)| {
            [("one thread", 1), ("two threads", 2)].map(|(threads, tasks)| {
                let row = Row::new(format!("Local hit, {ttl}, {threads}"), entrants.clone());
                row.tasks(tasks).goals(&[Goal::shown(Time, Named("moka"))])
            })
        });
    rows.concat()
}
