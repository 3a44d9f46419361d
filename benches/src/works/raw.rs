//! The limit: a blocking socket that writes commands encoded beforehand, as many at a time as the
//! clients have in flight, and only counts the lines of the replies.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Instant;

use respire::Command;

use super::Work;
use crate::data::{ELEMENTS, ENTRIES, blob, entry};
use crate::meter::{Meter, Round, Sample};
use crate::target::Target;

pub(super) struct Socket {
    stream: TcpStream,
    buffer: Vec<u8>,
}

impl Socket {
    pub(super) fn connect(target: &Target) -> Self {
        let stream = TcpStream::connect(target.address()).expect("a connection");
        stream.set_nodelay(true).expect("TCP_NODELAY");
        Self { stream, buffer: vec![0; 1 << 20] }
    }

    pub(super) fn exchange(&mut self, commands: &[u8], mut lines: usize) {
        self.stream.write_all(commands).expect("a write");
        while lines > 0 {
            let count = self.stream.read(&mut self.buffer).expect("a read");
            assert!(count > 0, "the server hung up");
            lines -= memchr::memchr_iter(b'\n', &self.buffer[..count]).count();
        }
    }
}

/// Runs one round, if the work has a raw form.
pub fn run(work: Work, target: &Target, round: Round) -> Option<Sample> {
    let (depth, lines) = match work {
        Work::Get(depth) | Work::Pipeline(depth) => (depth, 2),
        Work::Set(depth) | Work::Incr(depth) => (depth, 1),
        Work::Lrange => (1, 1 + 2 * ELEMENTS),
        Work::Hgetall | Work::Zrange => (1, 1 + 4 * ELEMENTS),
        Work::Xrange => (1, 1 + 12 * ELEMENTS),
        Work::SetBlob(_) => (1, 1),
        Work::GetBlob(_) => (1, 2),
        Work::Arrivals(_) | Work::Hit(_) | Work::Idle(_) | Work::Messages => return None,
    };
    let batch = |index: usize| {
        let mut bytes = Vec::new();
        (index * depth..).take(depth).for_each(|n| command(work, n).encode(&mut bytes));
        bytes
    };
    let different = if matches!(work, Work::SetBlob(_)) { 1 } else { ENTRIES.len() / depth };
    let batches: Vec<_> = (0..different).map(batch).collect();
    let mut socket = Socket::connect(target);
    socket.exchange(&batches[0], depth * lines);

    let (meter, start, mut latencies) = (Meter::start(round), Instant::now(), Vec::new());
    for batch in batches.iter().cycle().take_while(|_| start.elapsed() < round.length) {
        let sent = Instant::now();
        socket.exchange(batch, depth * lines);
        latencies.push(sent.elapsed());
    }
    Some(meter.finish((latencies.len() * depth) as u64, latencies))
}

fn command(work: Work, n: usize) -> Command {
    let mut command = Command::empty();
    match work {
        Work::Set(_) => command.args(["SET", &entry(n).key, &entry(n).value]),
        Work::Incr(_) => command.args(["INCR", &entry(n).counter]),
        Work::Lrange => command.args(["LRANGE", "list", "0", "-1"]),
        Work::Hgetall => command.args(["HGETALL", "hash"]),
        Work::Zrange => command.args(["ZRANGE", "scores", "0", "-1", "WITHSCORES"]),
        Work::Xrange => command.args(["XRANGE", "stream", "-", "+"]),
        Work::SetBlob(len) => command.args(["SET", "blob"]).arg(blob(len)),
        Work::GetBlob(_) => command.args(["GET", "blob"]),
        _ => command.args(["GET", &entry(n).key]),
    };
    command
}
