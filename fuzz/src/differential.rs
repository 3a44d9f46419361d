//! Our decoder and encoder against those of the `redis-protocol` crate.

use std::collections::HashSet;

use redis_protocol::resp2::types::OwnedFrame as Frame2;
use redis_protocol::resp3::types::{OwnedFrame as Frame3, Resp3Frame};
use redis_protocol::{resp2, resp3};
use respire::resp::{Limits, Scanner, Value, decode, flatten};

use crate::frames::{self, PROTOCOLS, encode};

pub fn seeds() -> Vec<Vec<u8>> {
    frames::of_every_kind()
}

pub fn check(input: &[u8]) {
    // The other parser recurses without a limit.
    if input.iter().filter(|byte| b"*~%>|".contains(byte)).count() > 100 {
        return;
    }
    they_read_what_we_accept(input);
    we_read_what_they_accept(input);
}

fn they_read_what_we_accept(input: &[u8]) {
    let Ok(Some(extent)) = Scanner::new(Limits::default()).scan(input) else { return };
    let (frame, mut is_interrupted) = (&input[..extent.len], false);
    let ours: Value = decode(&flatten(frame, |_| is_interrupted = true).unwrap()).unwrap();
    // They count a push inside an aggregate as one of its elements.
    if is_interrupted || !is_within_their_reach(&ours) {
        return;
    }
    // They read no streamed types, few attributes, and no RESP2 null among RESP3 types.
    let has_old_null = frame.windows(2).any(|pair| matches!(pair, b"$-" | b"*-"));
    match theirs(input) {
        Some(theirs) => assert_eq!((spell(&ours), frame.len()), theirs),
        None => assert!(!extent.plain || has_old_null, "only we accept it"),
    }
    for protocol in PROTOCOLS {
        let written = encode(std::slice::from_ref(&ours), protocol);
        assert_eq!(Some((spell(&decode(&written).unwrap()), written.len())), theirs(&written));
    }
}

/// They overlook much that is malformed, such as a wrong line ending, so we are held only to their
/// own spelling of what they read.
fn we_read_what_they_accept(input: &[u8]) {
    let Ok(Some((frame, _))) = resp3::decode::complete::decode(input) else { return };
    let Some(theirs) = from_resp3(&frame, true).filter(is_within_their_reach) else { return };
    let mut written = vec![0; frame.encode_len(false) + 64];
    let Ok(len) = resp3::encode::complete::encode(&mut written, &frame, false) else { return };
    // Their attributes may hold what `from_resp3` would have turned down.
    if !written.contains(&b'|') {
        let extent = Scanner::new(Limits::default()).scan(&written[..len]).unwrap().unwrap();
        assert_eq!((spell(&decode(&written[..len]).unwrap()), extent.len), (spell(&theirs), len));
    }
}

fn theirs(input: &[u8]) -> Option<(String, usize)> {
    if let Ok(Some((frame, len))) = resp3::decode::complete::decode(input) {
        return Some((spell(&from_resp3(&frame, true)?), len));
    }
    let (frame, len) = resp2::decode::decode(input).ok()??;
    Some((spell(&from_resp2(frame)), len))
}

fn from_resp2(frame: Frame2) -> Value {
    match frame {
        Frame2::SimpleString(text) => Value::Simple(text.into()),
        Frame2::Error(text) => Value::Error(text.into()),
        Frame2::Integer(integer) => Value::Integer(integer),
        Frame2::BulkString(bytes) => Value::Bulk(bytes.into()),
        Frame2::Array(items) => Value::Array(items.into_iter().map(from_resp2).collect()),
        Frame2::Null => Value::Null,
    }
}

/// `None` for what the protocol does not allow as a value.
fn from_resp3(frame: &Frame3, is_outermost: bool) -> Option<Value> {
    let inner = |frame| from_resp3(frame, false);
    let line = |text: &[u8]| {
        (!text.contains(&b'\r') && !text.contains(&b'\n')).then(|| text.to_vec().into())
    };
    Some(match frame {
        Frame3::SimpleString { data, .. } => Value::Simple(line(data)?),
        Frame3::SimpleError { data, .. } => Value::Error(line(data.as_bytes())?),
        Frame3::BlobError { data, .. } => Value::Error(data.clone().into()),
        Frame3::BlobString { data, .. } => Value::Bulk(data.clone().into()),
        Frame3::Number { data, .. } => Value::Integer(*data),
        Frame3::Double { data, .. } => Value::Double(*data),
        Frame3::Boolean { data, .. } => Value::Boolean(*data),
        Frame3::Null => Value::Null,
        Frame3::BigNumber { data, .. } => {
            let text = str::from_utf8(data).ok()?;
            let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
            let is_valid = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
            is_valid.then(|| Value::BigNumber(text.to_owned()))?
        }
        Frame3::VerbatimString { data, format, .. } => {
            let format = if format!("{format:?}") == "Text" { *b"txt" } else { *b"mkd" };
            Value::Verbatim { format, text: data.clone().into() }
        }
        Frame3::Array { data, .. } => Value::Array(data.iter().map(inner).collect::<Option<_>>()?),
        Frame3::Set { data, .. } => Value::Set(data.iter().map(inner).collect::<Option<_>>()?),
        Frame3::Push { data, .. } if is_outermost => {
            Value::Push(data.iter().map(inner).collect::<Option<_>>()?)
        }
        Frame3::Map { data, .. } => Value::Map(
            data.iter().map(|(key, value)| inner(key).zip(inner(value))).collect::<Option<_>>()?,
        ),
        _ => return None,
    })
}

/// Whether their frames can hold the value: their sets and maps are hashed, and errors are text.
fn is_within_their_reach(value: &Value) -> bool {
    fn are_keys<'a>(mut keys: impl Iterator<Item = &'a Value>) -> bool {
        let mut seen = HashSet::new();
        keys.all(|key| {
            !matches!(key, Value::Array(_) | Value::Set(_) | Value::Map(_) | Value::Double(_))
                && is_within_their_reach(key)
                && seen.insert(spell(key))
        })
    }
    match value {
        Value::Error(text) => str::from_utf8(text).is_ok(),
        Value::Double(double) => !double.is_nan(),
        Value::Verbatim { format, .. } => matches!(format, b"txt" | b"mkd"),
        Value::Array(items) | Value::Push(items) => items.iter().all(is_within_their_reach),
        Value::Set(items) => are_keys(items.iter()),
        Value::Map(pairs) => {
            are_keys(pairs.iter().map(|(key, _)| key))
                && pairs.iter().all(|(_, value)| is_within_their_reach(value))
        }
        _ => true,
    }
}

/// A text that is the same for equal values, whatever the order of their sets and maps.
fn spell(value: &Value) -> String {
    let (kind, mut items): (_, Vec<_>) = match value {
        Value::Array(items) => ('*', items.iter().map(spell).collect()),
        Value::Push(items) => ('>', items.iter().map(spell).collect()),
        Value::Set(items) => ('~', items.iter().map(spell).collect()),
        Value::Map(pairs) => ('%', pairs.iter().map(|(k, v)| spell(k) + &spell(v)).collect()),
        scalar => return format!("{scalar:?}"),
    };
    if matches!(kind, '~' | '%') {
        items.sort();
    }
    format!("{kind}[{}]", items.join(","))
}
