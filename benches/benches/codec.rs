//! Decoding and encoding, beside redis-rs and redis-protocol.
//!
//! redis-protocol runs its fastest form, which gives ranges and copies nothing. redis-rs has only
//! owned values.

use std::hint::black_box;

use bytes::Bytes;
use criterion::Criterion;
use redis_protocol::{resp2, resp3};
use respire_resp::{Command, Content, Encoder, Frame, FromReply, Limits, Protocol, Scanner};

fn encoded(write: impl FnOnce(&mut Encoder<'_, Vec<u8>>, &mut fastrand::Rng)) -> Bytes {
    let mut out = Vec::new();
    write(&mut Encoder::new(&mut out, Protocol::Resp3), &mut fastrand::Rng::with_seed(1));
    out.into()
}

fn word(rng: &mut fastrand::Rng) -> Vec<u8> {
    (0..rng.usize(4..=64)).map(|_| rng.alphanumeric() as u8).collect()
}

fn small_bulk() -> Bytes {
    encoded(|to, _| _ = to.bulk(&[b'x'; 64]))
}

fn array() -> Bytes {
    encoded(|to, rng| _ = (0..1000).fold(to.array(1000), |to, _| to.bulk(&word(rng))))
}

fn nested_map() -> Bytes {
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

fn frames(criterion: &mut Criterion) {
    for (name, input) in [("bulk", small_bulk()), ("array", array()), ("map", nested_map())] {
        let input = || black_box(&input[..]);
        let mut group = criterion.benchmark_group(format!("frame/{name}"));
        group.bench_function("respire", |bencher| {
            bencher.iter(|| Frame::parse(input()).unwrap().unwrap());
        });
        group.bench_function("respire, every element read", |bencher| {
            bencher.iter(|| visit(Frame::parse(input()).unwrap().unwrap()));
        });
        group.bench_function("redis-rs", |bencher| {
            let mut parser = redis::Parser::new();
            bencher.iter(|| parser.parse_value(input()).unwrap());
        });
        group.bench_function("redis-protocol, RESP3", |bencher| {
            bencher.iter(|| resp3::decode::complete::decode_range(input()).unwrap().unwrap());
        });
        if name != "map" {
            group.bench_function("redis-protocol, RESP2", |bencher| {
                bencher.iter(|| resp2::decode::decode_range(input()).unwrap().unwrap());
            });
        }
    }
}

/// What a client does with a reply: find its end, then convert it.
fn typed<T: FromReply + redis::FromRedisValue>(
    criterion: &mut Criterion,
    name: &str,
    input: Bytes,
) {
    let mut group = criterion.benchmark_group(format!("typed/{name}"));
    group.bench_function("respire", |bencher| {
        let mut scanner = Scanner::new(Limits::default());
        bencher.iter(|| {
            scanner.scan(black_box(&input)).unwrap().unwrap();
            respire_resp::decode_with(black_box(&input), T::from_reply).unwrap()
        });
    });
    group.bench_function("redis-rs", |bencher| {
        let mut parser = redis::Parser::new();
        bencher.iter(|| {
            let value = parser.parse_value(black_box(&input[..])).unwrap();
            redis::from_redis_value::<T>(value).unwrap()
        });
    });
}

fn commands(criterion: &mut Criterion) {
    let value = "x".repeat(64);
    let arguments = || black_box(("user:1234:name", value.as_str()));
    let mut out = Vec::new();
    let mut group = criterion.benchmark_group("encode/set");
    group.bench_function("respire", |bencher| {
        bencher.iter(|| {
            let (key, value) = arguments();
            out.clear();
            Command::new("SET").arg(key).arg(value).encode(black_box(&mut out));
        });
    });
    group.bench_function("redis-rs", |bencher| {
        bencher.iter(|| {
            let (key, value) = arguments();
            out.clear();
            let mut command = redis::Cmd::with_capacity(3, 3 + key.len() + value.len());
            command.arg("SET").arg(key).arg(value).write_packed_command(black_box(&mut out));
        });
    });
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    frames(&mut criterion);
    typed::<()>(&mut criterion, "ok", Bytes::from("+OK\r\n"));
    typed::<i64>(&mut criterion, "integer", Bytes::from(":123456\r\n"));
    typed::<Option<String>>(&mut criterion, "string", small_bulk());
    typed::<Vec<String>>(&mut criterion, "strings", array());
    commands(&mut criterion);
    criterion.final_summary();
}
