//! The rows of the comparison: the work, who does it, and the goals.

use crate::contestants::{
    Contestant, Deadpool, Fred, Reader, RedisRs, RedisRsCached, RedisRsCluster, Respire,
    RespireLease, RespireNear, Rustis,
};
use crate::goal::Against::{Best, Named, Nobody};
use crate::goal::Goal;
use crate::goal::Metric::{Allocations, Cpu, Kept, P50, P99, Peak, Rate};
use crate::meter::{Round, Sample};
use crate::target::{Kind, Target};
use crate::works::{self, Work, raw};

/// Our name in the table.
pub const RESPIRE: &str = "respire";
/// The raw socket's.
pub const RAW: &str = "raw socket";
const REDIS_RS: &str = "redis-rs";
/// The table's columns.
pub const NAMES: [&str; 5] = [RESPIRE, REDIS_RS, "fred", "rustis", RAW];

/// Runs one round of a row for one contestant.
pub type Runner = fn(&Row, &Target, Round) -> Option<Sample>;

/// One piece of work that the contestants are compared on.
#[derive(Clone, Debug)]
pub struct Row {
    /// What the table calls it.
    pub name: String,
    /// What is done.
    pub work: Work,
    /// What it is done against.
    pub kind: Kind,
    /// Whether the runtime has one thread, and not one for each core.
    pub current_thread: bool,
    /// The contestants, in the order of [`NAMES`].
    pub runners: Vec<Runner>,
    /// What is shown, and what it should be.
    pub goals: Vec<Goal>,
}

impl Row {
    fn new(name: impl Into<String>, work: Work, goals: &[Goal]) -> Self {
        let raw: Runner = |row, target, round| raw::run(row.work, target, round);
        let runners = vec![whole::<Respire>, whole::<RedisRs>, whole::<Fred>, whole::<Rustis>, raw];
        Self {
            name: name.into(),
            work,
            kind: Kind::Plain,
            current_thread: false,
            runners,
            goals: goals.to_vec(),
        }
    }

    /// Each round has a new runtime and new connections, so none inherits from another.
    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let mut runtime = match self.current_thread {
            true => tokio::runtime::Builder::new_current_thread(),
            false => tokio::runtime::Builder::new_multi_thread(),
        };
        runtime.enable_all().build().expect("a runtime").block_on(work)
    }
}

fn whole<C: Contestant>(row: &Row, target: &Target, round: Round) -> Option<Sample> {
    row.block_on(works::run::<C>(row.work, target, round))
}

fn reader<R: Reader>(row: &Row, target: &Target, round: Round) -> Option<Sample> {
    row.block_on(works::read::<R>(row.work, target, round))
}

/// Every row. The rate of the open loop is left at zero, to be found by [`top_rate`].
pub fn all() -> Vec<Row> {
    let mut rows = Vec::new();
    let half_cpu = Goal(Cpu, Best, 0.5);
    let quarter_cpu = Goal(Cpu, Named(REDIS_RS), 0.25);
    for tasks in [64, 512] {
        // The one allocation of a GET is the string that it returns.
        for (name, work, returned) in [
            ("GET", Work::Get(tasks), 1.0),
            ("SET", Work::Set(tasks), 0.0),
            ("INCR", Work::Incr(tasks), 0.0),
        ] {
            let name = format!("{name}, {tasks} tasks");
            let goals = [
                Goal(Rate, Best, 2.0),
                half_cpu,
                quarter_cpu,
                Goal(Allocations, Nobody, returned + 0.049),
            ];
            rows.push(Row::new(format!("{name}, multi-threaded"), work, &goals));
            let row = Row::new(
                format!("{name}, current-thread"),
                work,
                &[Goal(Rate, Best, 1.2), half_cpu],
            );
            rows.push(Row { current_thread: true, ..row });
        }
    }

    let latency =
        [P50, P99].map(|metric| [Goal(metric, Best, 1.0), Goal(metric, Named(RAW), 1.15)]).concat();
    rows.push(Row::new("GET, one at a time, multi-threaded", Work::Get(1), &latency));
    rows.push(Row {
        current_thread: true,
        ..Row::new("GET, one at a time, current-thread", Work::Get(1), &latency)
    });
    rows.push(Row::new(
        "GET, open loop at half the best peer's rate",
        Work::Arrivals(0.0),
        &[Goal(P99, Best, 1.0)],
    ));

    for len in [100, 1_000] {
        let goals = [Goal(Rate, Best, 1.5), Goal(Cpu, Best, 1.0 / 3.0)];
        rows.push(Row::new(format!("Pipeline of {len}"), Work::Pipeline(len), &goals));
    }
    for (name, work) in [
        ("LRANGE", Work::Lrange),
        ("HGETALL", Work::Hgetall),
        ("ZRANGE", Work::Zrange),
        ("XRANGE", Work::Xrange),
    ] {
        let goals = [Goal(Cpu, Best, 0.7), Goal(Cpu, Named(REDIS_RS), 1.0 / 3.0)];
        rows.push(Row::new(format!("{name} of 1000"), work, &goals));
    }
    for mebibytes in [1, 64] {
        let (len, kib) = (mebibytes << 20, (mebibytes << 10) as f64);
        // A value that is sent is there before the round begins, so only what is added counts.
        for (name, work, peak) in
            [("SET", Work::SetBlob(len), 0.2), ("GET", Work::GetBlob(len), 1.2)]
        {
            let goals = [Goal(Rate, Best, 1.0), Goal(Peak, Nobody, peak * kib)];
            rows.push(Row::new(format!("{name} of {mebibytes} MiB"), work, &goals));
        }
    }
    rows.push(Row::new(
        "Idle after a 64 MiB reply",
        Work::Idle(64 << 20),
        &[Goal(Kept, Nobody, 256.0)],
    ));
    rows.push(Row::new("Receiving 64-byte messages", Work::Messages, &[half_cpu, quarter_cpu]));

    let lease = Row::new(
        "Lease plus GET, 16 tasks (deadpool-redis)",
        Work::Get(16),
        &[Goal(Rate, Best, 1.8)],
    );
    rows.push(Row { runners: vec![reader::<RespireLease>, reader::<Deadpool>], ..lease });
    for (name, tasks) in [("one task", 1), ("two tasks", 2)] {
        let name = format!("Near-cache hit, {name}");
        let row = Row::new(name, Work::Hit(tasks), &[Goal(Rate, Named(REDIS_RS), 2.0)]);
        rows.push(Row { runners: vec![reader::<RespireNear>, reader::<RedisRsCached>], ..row });
    }
    for (name, kind, redis_rs) in [
        ("TLS", Kind::Tls, whole::<RedisRs> as Runner),
        ("Cluster", Kind::Cluster, whole::<RedisRsCluster>),
    ] {
        let row = Row::new(
            format!("{name}, 64 tasks"),
            Work::Get(64),
            &[Goal(Rate, Named(REDIS_RS), 2.0), half_cpu],
        );
        rows.push(Row {
            kind,
            runners: vec![whole::<Respire>, redis_rs, whole::<Fred>, whole::<Rustis>],
            ..row
        });
    }
    rows
}

/// The best rate of GETs that any peer reaches from 64 tasks.
pub fn top_rate(target: &Target, round: Round) -> f64 {
    let row = Row::new("", Work::Get(64), &[]);
    let peers = row.runners[1..4].iter().filter_map(|runner| runner(&row, target, round));
    peers.map(|sample| sample.rate).fold(0.0, f64::max)
}
