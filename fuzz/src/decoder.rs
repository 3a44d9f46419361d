//! Any bytes, cut in any way, read as replies and as commands.
//!
//! The input is a byte that picks the limits, three that give the pieces' sizes, and the stream.

use std::collections::HashMap;

use bytes::BytesMut;
use respire::resp::{
    CommandReader, Content, Decoder, Frame, Limits, Protocol, ProtocolError, Scanner, Value,
    decode, flatten,
};

use crate::frames::{self, encode};

const WHOLE: &[usize] = &[usize::MAX];

pub fn seeds() -> Vec<Vec<u8>> {
    let commands = ["*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", "SET \"a\\x41\\n\" 'b\\'c'\r\n\r\nPING\n"];
    let deep = [127, 129].map(|depth| ("*1\r\n".repeat(depth) + "_\r\n").into_bytes());
    let streams = frames::of_every_kind().into_iter().chain(commands.map(Vec::from)).chain(deep);
    streams.map(|stream| [&[0, 0, 2, 40], &stream[..]].concat()).collect()
}

pub fn check(input: &[u8]) {
    let [tightness, a, b, c, ref stream @ ..] = *input else { return };
    let sizes = &[a, b, c].map(|size| usize::from(size) + 1);
    let limits = limits(tightness.into());

    let values = |sizes| {
        let mut decoder = Decoder::new(limits);
        let (values, failed) = feed(stream, sizes, |buffer| decoder.value(buffer));
        (encode(&values, Protocol::Resp3), failed)
    };
    assert_eq!(values(sizes), values(WHOLE));
    let commands = |sizes| {
        let mut reader = CommandReader::new(limits);
        feed(stream, sizes, |buffer| reader.read(buffer))
    };
    assert_eq!(commands(sizes), commands(WHOLE));

    if let Ok(Some(frame)) = Decoder::new(limits).frame(stream) {
        views_agree(frame);
        never_waits_for_too_much(frame.as_bytes(), sizes[0], limits);
    }
    // These are meant for scanned frames, and must still survive anything.
    _ = (flatten(stream, |_| {}), decode::<Value>(stream));
    _ = decode::<HashMap<String, Vec<Option<f32>>>>(stream);
    _ = decode::<((), Vec<(Value, ())>)>(stream);
}

fn limits(tightness: usize) -> Limits {
    let (limits, size) = (Limits::default(), tightness / 8);
    match tightness % 8 {
        4 => limits.max_bulk(size),
        5 => limits.max_depth(size),
        6 => limits.max_elements(size),
        7 => limits.max_reply(size * 4),
        _ => limits,
    }
}

/// All that `read` gives for `input` in pieces of `sizes`, and whether it then failed.
fn feed<T>(
    mut input: &[u8],
    sizes: &[usize],
    mut read: impl FnMut(&mut BytesMut) -> Result<Option<T>, ProtocolError>,
) -> (Vec<T>, bool) {
    let (mut buffer, mut all, mut sizes) = (BytesMut::new(), Vec::new(), sizes.iter().cycle());
    while !input.is_empty() {
        let size = input.len().min(*sizes.next().unwrap());
        buffer.extend_from_slice(input.split_off(..size).unwrap());
        while let Some(item) = read(&mut buffer).transpose() {
            let Ok(item) = item else { return (all, true) };
            all.push(item);
        }
    }
    (all, false)
}

fn views_agree(frame: Frame<'_>) {
    let flat = flatten(frame.as_bytes(), |push| drop(decode::<Value>(push).unwrap())).unwrap();
    let views = [decode(&flat).unwrap(), frame.decode().unwrap(), walk(frame)];
    let [flat, decoded, walked] = views.map(|value| encode(&[value], Protocol::Resp3));
    assert_eq!((&flat, &flat), (&decoded, &walked));
}

fn walk(frame: Frame<'_>) -> Value {
    frame.attributes().for_each(|(name, value)| drop((walk(name), walk(value))));
    match frame.content() {
        Content::Scalar(_) => frame.decode().unwrap(),
        Content::StreamedString(chunks) => Value::Bulk(chunks.flatten().copied().collect()),
        Content::Array(items) => Value::Array(items.map(walk).collect()),
        Content::Set(items) => Value::Set(items.map(walk).collect()),
        Content::Push(items) => Value::Push(items.map(walk).collect()),
        Content::Map(items) => {
            let items: Vec<_> = items.map(walk).collect();
            Value::Map(items.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
        }
    }
}

/// A reader that believed too high a figure would wait for bytes that never come.
fn never_waits_for_too_much(frame: &[u8], step: usize, limits: Limits) {
    let mut scanner = Scanner::new(limits);
    for end in (0..frame.len()).step_by(step) {
        assert!(scanner.scan(&frame[..end]).unwrap().is_none());
        assert!(scanner.needed() <= frame.len());
    }
}
