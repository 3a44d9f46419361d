//! Decoding and encoding, beside redis-rs and redis-protocol.
//!
//! redis-protocol runs its fastest form, which gives ranges and copies nothing. redis-rs has only
//! owned values.

use std::hint::black_box;
use std::time::Instant;

use bytes::Bytes;
use redis_protocol::{resp2, resp3};
use respire_resp::{Command, Content, Encoder, Frame, Protocol};

use crate::meter::{Meter, Sample};
use crate::row::Trial;

fn encoded(write: impl FnOnce(&mut Encoder<'_, Vec<u8>>, &mut fastrand::Rng)) -> Bytes {
    let mut out = Vec::new();
    write(&mut Encoder::new(&mut out, Protocol::Resp3), &mut fastrand::Rng::with_seed(1));
    out.into()
}

fn word(rng: &mut fastrand::Rng) -> Vec<u8> {
    (0..rng.usize(4..=64)).map(|_| rng.alphanumeric() as u8).collect()
}

pub(crate) fn small_bulk() -> Bytes {
    encoded(|to, _| _ = to.bulk(&[b'x'; 64]))
}

pub(crate) fn array() -> Bytes {
    encoded(|to, rng| _ = (0..1000).fold(to.array(1000), |to, _| to.bulk(&word(rng))))
}

pub(crate) fn nested_map() -> Bytes {
    encoded(|to, rng| {
        to.map(20);
        for _ in 0..20 {
            to.bulk(&word(rng)).map(4);
            to.bulk(b"name").bulk(&word(rng));
            to.bulk(b"visits").integer(rng.i64(0..1_000_000));
            to.bulk(b"score").double(f64::from(rng.u32(..100_000)) / 100.0);
            to.bulk(b"tags").array(3).bulk(&word(rng)).bulk(&word(rng)).bulk(&word(rng));
        }
    })
}

/// Reads every scalar. A frame is a lazy view, so this is the work that a peer's tree stands for.
#[inline(always)]
fn visit(frame: Frame<'_>) {
    match frame.scalar() {
        Some(token) => _ = black_box(token),
        None => visit_elements(frame),
    }
}

fn visit_elements(frame: Frame<'_>) {
    if let Content::Array(elements) | Content::Map(elements) = frame.content() {
        elements.for_each(visit);
    }
}

/// The size is how many times `work` is done between two looks at the clock.
fn time<T>(Trial { size, round, .. }: Trial<'_>, mut work: impl FnMut() -> T) -> Option<Sample> {
    work();
    let (meter, start, mut done) = (Meter::start(round), Instant::now(), 0);
    while done == 0 || start.elapsed() < round.length {
        (0..size).for_each(|_| drop(black_box(work())));
        done += size as u64;
    }
    Some(meter.finish(done, Vec::new()))
}

pub(crate) async fn borrow(trial: Trial<'_>, reply: Bytes) -> Option<Sample> {
    time(trial, || Frame::parse(black_box(&reply[..])).unwrap().unwrap())
}

pub(crate) async fn read_all(trial: Trial<'_>, reply: Bytes) -> Option<Sample> {
    time(trial, || visit(Frame::parse(black_box(&reply[..])).unwrap().unwrap()))
}

pub(crate) async fn redis_rs(trial: Trial<'_>, reply: Bytes) -> Option<Sample> {
    let mut parser = redis::Parser::new();
    time(trial, || parser.parse_value(black_box(&reply[..])).unwrap())
}

/// With its RESP2 parser where that can read the reply, since it is the faster.
pub(crate) async fn redis_protocol(trial: Trial<'_>, reply: Bytes) -> Option<Sample> {
    let input = || black_box(&reply[..]);
    match resp2::decode::decode_range(input()) {
        Ok(_) => time(trial, || resp2::decode::decode_range(input()).unwrap().unwrap()),
        Err(_) => time(trial, || resp3::decode::complete::decode_range(input()).unwrap().unwrap()),
    }
}

fn encode(trial: Trial<'_>, set: impl Fn(&str, &str, &mut Vec<u8>)) -> Option<Sample> {
    let (mut entries, mut out) = (trial.data.entries.iter().cycle(), Vec::with_capacity(1024));
    time(trial, || {
        let entry = entries.next().unwrap();
        out.clear();
        set(&entry.key, &entry.value, black_box(&mut out));
    })
}

pub(crate) async fn encode_set(trial: Trial<'_>) -> Option<Sample> {
    encode(trial, |key, value, out| Command::new("SET").arg(key).arg(value).encode(out))
}

pub(crate) async fn redis_rs_set(trial: Trial<'_>) -> Option<Sample> {
    encode(trial, |key, value, out| {
        let mut command = redis::Cmd::with_capacity(3, 3 + key.len() + value.len());
        command.arg("SET").arg(key).arg(value).write_packed_command(out);
    })
}
