//! Each feature on a small input, a usual one, and ten times that.
//!
//! A figure is for one call, unless the name says "each": then it is for one of the things that the
//! size counts, and should be no worse at a larger size.

use std::time::Duration;

use crate::contestants::RESPIRE;
use crate::data::VARIED;
use crate::row::{Entrant, Row};
use crate::target::Kind;
use crate::works::{
    caches, collections, coordination, documents, messages, recipes, streams, strings, writes,
};

type Sizes = [usize; 3];

const FEW: Sizes = [1, 10, 100];
const BATCH: Sizes = [10, 100, 1_000];
const MANY: Sizes = [100, 1_000, 10_000];
const BYTES: Sizes = [30, 300, 3_000];
const TASKS: Sizes = [4, 64, 640];

/// For what no peer does.
macro_rules! alone {
    ($work:expr) => {
        vec![entrant!(RESPIRE, $work)]
    };
}

pub(super) fn rows() -> Vec<Row> {
    let rows = [commands(), links(), caches(), recipes()].concat().into_iter().flatten();
    rows.map(|row| Row { data: &VARIED, ..row }).collect()
}

/// A row for each size, which takes the place of the `#` in the name.
fn sized(name: &str, sizes: Sizes, tasks: usize, entrants: Vec<Entrant>) -> [Row; 3] {
    sizes.map(|size| {
        Row::new(name.replace('#', &size.to_string()), entrants.clone()).size(size).tasks(tasks)
    })
}

/// The same, with the round trips of a turn counted.
fn counted(name: &str, sizes: Sizes, tasks: usize, entrants: Vec<Entrant>) -> [Row; 3] {
    sized(name, sizes, tasks, entrants).map(|row| Row { counts_round_trips: true, ..row })
}

fn commands() -> Vec<[Row; 3]> {
    let watch = entrants!(writes::watch: Respire, RedisRs, Fred, RustisExclusive);
    let pipelined = entrants!(writes::watch: RespirePipelined, RedisRs, Fred, RustisExclusive);
    let pop = entrants!(writes::push_and_pop: Respire, RedisRs, Fred, RustisExclusive);
    vec![
        counted("MULTI of # commands, each", [2, 10, 100], 64, entrants!(writes::multi)),
        counted("`watch` of # keys: MGET, then MULTI", [2, 5, 50], 16, watch),
        counted("`watch_pipelined` of # keys", [2, 5, 50], 16, pipelined),
        counted("RPUSH, then BLPOP, of # bytes", BYTES, 16, pop),
        sized("SCAN of # keys, each", MANY, 1, entrants!(collections::scan)),
        sized("HSCAN of # fields, each", MANY, 1, entrants!(collections::hscan)),
        counted("Script with # arguments", FEW, 64, entrants!(writes::script)),
        sized("Struct to a hash and back, # bytes of text", BYTES, 64, entrants!(documents::hash)),
        sized("JSON there and back, # records", FEW, 64, entrants!(documents::json)),
        sized("XADD of # fields", FEW, 64, entrants!(streams::add)),
        sized("XREADGROUP and XACK of # entries, each", BATCH, 1, entrants!(streams::read_group)),
        sized("Worker: a backlog of # entries, each", MANY, 1, alone!(streams::worker)),
        sized("Tail: a backlog of # entries, each", MANY, 1, alone!(streams::tail)),
        sized("Fan-out to # tasks, each delivery", BATCH, 1, entrants!(messages::fan_out)),
        sized("Resubscribing # channels, each", MANY, 1, alone!(messages::resubscribe)),
    ]
}

fn links() -> Vec<[Row; 3]> {
    let on = |kind, name, sizes, entrants| sized(name, sizes, 1, entrants).map(|row| row.on(kind));
    let gets = |kind, name, tasks| {
        on(kind, name, tasks, entrants!(strings::get)).map(|row| Row { tasks: row.size, ..row })
    };
    let (late, large) = (Kind::Delayed(Duration::from_millis(1)), [20_000, 500_000, 5_000_000]);
    let pipeline = entrants!(strings::pipeline: Respire, RedisRsCluster, Fred, Rustis);
    let mget = entrants!(strings::mget: Respire, RedisRsCluster, Fred, Rustis);
    vec![
        gets(Kind::Plain, "GET from # tasks", [2, 8, 24]),
        gets(Kind::Plain, "GET from # tasks", MANY),
        gets(Kind::Unix, "Unix socket: GET from # tasks", TASKS),
        gets(late, "1 ms of delay: GET from # tasks", TASKS),
        on(late, "1 ms of delay: pipeline of #, each", MANY, entrants!(strings::pipeline)),
        gets(Kind::Tls, "TLS: GET from # tasks", TASKS),
        on(Kind::Tls, "TLS: pipeline of #, each", BATCH, entrants!(strings::pipeline)),
        on(Kind::Tls, "TLS: SET of # bytes", large, entrants!(strings::set_blob)),
        on(Kind::Tls, "TLS: GET of # bytes", large, entrants!(strings::get_blob)),
        on(Kind::Cluster, "Cluster: pipeline of #, each", BATCH, pipeline),
        on(Kind::Cluster, "Cluster: MGET of # keys, each", BATCH, mget),
    ]
}

/// The peers have no such cache. Theirs is written by hand, and guards against no race.
fn caches() -> Vec<[Row; 3]> {
    macro_rules! beside {
        ($ours:ident, $theirs:ident) => {
            [alone!(caches::$ours), entrants!(caches::$theirs: RedisRs, Fred, Rustis)].concat()
        };
    }
    let near = entrants!(caches::near_hit: RespireNear, RedisRsCached, RustisCached);
    vec![
        sized("Near cache: a hit of # bytes", BYTES, 1, near),
        counted("Cache: a local hit among # ids", MANY, 1, alone!(caches::local_hit)),
        counted("Cache: a hit in Redis, # records (peers: GET)", FEW, 64, beside!(hit, bare_hit)),
        counted("Cache: a miss, # records (peers: GET, SET)", FEW, 64, beside!(miss, bare_miss)),
        counted("Cache: a hit in Redis with # tags", FEW, 64, alone!(caches::tagged_hit)),
        counted("Cache: invalidating a tag, among #", MANY, 64, alone!(caches::invalidate_tag)),
        sized(
            "Cache: a hit in Redis, MessagePack and LZ4, # records",
            FEW,
            64,
            alone!(caches::packed_hit),
        ),
        sized("Cache: # hits at once, each (peers: MGET)", BATCH, 1, beside!(batch, bare_batch)),
    ]
}

fn recipes() -> Vec<[Row; 3]> {
    vec![
        counted("Lock: acquire and release, # others held", BATCH, 64, alone!(recipes::lock)),
        sized(
            "Semaphore: 64 tasks take turns at # permits",
            FEW,
            64,
            alone!(coordination::semaphore),
        ),
        sized(
            "RwLock: 64 tasks, one turn in # a write",
            [3, 31, 301],
            64,
            alone!(coordination::read_write),
        ),
        sized("Election: a hand-over among # candidates", BATCH, 1, alone!(coordination::election))
            .map(|row| Row { tasks: row.size, ..row }),
        counted(
            "Producer: a delayed, unique job of # bytes",
            BYTES,
            64,
            alone!(coordination::delayed_job),
        ),
        counted("Limiter: fixed window, # ids", MANY, 64, alone!(recipes::fixed_window)),
        counted("Limiter: sliding window, # ids", MANY, 64, alone!(recipes::sliding_window)),
        counted("Limiter: token bucket, # ids", MANY, 64, alone!(recipes::token_bucket)),
        counted("`RateLimitLayer`: a request, # addresses", MANY, 64, alone!(recipes::layer)),
        counted("Session: load, # records", FEW, 64, alone!(recipes::load_session)),
        counted("Session: create and end, # records", FEW, 64, alone!(recipes::brief_session)),
        counted("Revocation: check among #", MANY, 64, alone!(recipes::check_token)),
        counted("Ranking: add among #, all time", MANY, 64, alone!(recipes::rank_all_time)),
        counted("Ranking: add among #, moving", MANY, 64, alone!(recipes::rank_moving)),
        counted("Ranking: top ten of #, moving", MANY, 64, alone!(recipes::top_ten)),
        counted("Counter: add among #", MANY, 64, alone!(recipes::count)),
        sized("Counter: add to # and flush, each", MANY, 1, alone!(recipes::flush)),
    ]
}
