//! Making frames, and cutting input into them.

use bytes::Bytes;
use respire::resp::{Encoder, Limits, Protocol, Scanner, Value, flatten};
use serde_json::Value as Json;

pub(crate) const PROTOCOLS: [Protocol; 2] = [Protocol::Resp2, Protocol::Resp3];

pub(crate) fn encode(values: &[Value], protocol: Protocol) -> Vec<u8> {
    let mut out = Vec::new();
    values.iter().fold(&mut Encoder::new(&mut out, protocol), Encoder::value);
    out
}

/// Frames from a series of JSON values, where `"+text"` is a status and `"!text"` an error.
pub(crate) fn from_json(text: &str, protocol: Protocol) -> Vec<u8> {
    let all = serde_json::Deserializer::from_str(text).into_iter();
    let all = all.map(|json| value(json.unwrap_or_else(|error| panic!("{text}: {error}"))));
    encode(&all.collect::<Vec<_>>(), protocol)
}

fn value(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(boolean) => Value::Boolean(boolean),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| Value::Double(number.as_f64().unwrap()), Value::Integer)
        }
        Json::String(text) => match Bytes::from(text) {
            text if text.starts_with(b"+") => Value::Simple(text.slice(1..)),
            text if text.starts_with(b"!") => Value::Error(text.slice(1..)),
            text => Value::Bulk(text),
        },
        Json::Array(items) => Value::Array(items.into_iter().map(value).collect()),
        Json::Object(pairs) => Value::Map(
            pairs.into_iter().map(|(name, json)| (Value::Bulk(name.into()), value(json))).collect(),
        ),
    }
}

/// The valid frames at the start of `input`, made plain as a link makes them.
pub(crate) fn plain(mut input: &[u8]) -> impl Iterator<Item = Bytes> {
    std::iter::from_fn(move || {
        let extent = Scanner::new(Limits::default()).scan(input).ok()??;
        let frame = input.split_off(..extent.len)?;
        Some(if extent.plain { frame.to_vec() } else { flatten(frame, |_| {}).unwrap() }.into())
    })
}

/// Each piece of the protocol: alone, inside an array, and inside a streamed map.
pub(crate) fn of_every_kind() -> Vec<Vec<u8>> {
    let kinds = "+OK|-ERR no|:-12|:9223372036854775807|$2 hi|$-1|*-1|_|#t|,1.5e3|,-inf|,nan|(-123|\
        !2 no|=6 txt:hi|*0|*2 :1 $0 |~1 +a|%1 +k :1|>2 +a +b|$? ;1 a ;0|*? :1 .|~? .|*1 >1 _ :1";
    let kinds = kinds.split('|').chain(["|1 +k :1 :2"]);
    let nested = kinds.flat_map(|kind| {
        [format!("{kind} "), format!("*2 {kind} :1 "), format!("%? +k {kind} . ")]
    });
    nested.map(|frame| frame.replace(' ', "\r\n").replace("ERR\r\n", "ERR ").into()).collect()
}
