//! What is written reads back the same: values, commands, numbers and structs.

use std::collections::BTreeMap;
use std::fmt::Debug;

use arbitrary::{Arbitrary, Result, Unstructured};
use bytes::{Bytes, BytesMut};
use respire::resp::{CommandReader, Decoder, Encoder, Protocol, decode, decode_bulk};
use respire::{Arg, Command, Fields, FromReply, Json, StreamId, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use crate::corpus::noise as seeds;
use crate::frames::encode;

pub fn check(input: &[u8]) {
    let input = &mut Unstructured::new(input);
    let checks = [values, command, scalars, structure::<Plain>, structure::<Flattened>];
    _ = input.choose(&checks).and_then(|check| check(input));
}

fn values(input: &mut Unstructured<'_>) -> Result<()> {
    let value = value(input, 0)?;
    let plain = encode(std::slice::from_ref(&value), Protocol::Resp3);
    let mut fancy = BytesMut::new();
    spell(&value, &mut Encoder::new(&mut fancy, Protocol::Resp3), input)?;
    for mut frame in [plain[..].into(), fancy] {
        let read = Decoder::default().value(&mut frame).unwrap().unwrap();
        // As text, NaN equals itself and the zeros differ.
        assert_eq!((format!("{read:?}"), frame.len()), (format!("{value:?}"), 0));
    }
    let old = encode(&[value], Protocol::Resp2);
    assert_eq!(encode(&[decode(&old).unwrap()], Protocol::Resp2), old);
    Ok(())
}

fn value(input: &mut Unstructured<'_>, depth: usize) -> Result<Value> {
    let bytes = |input: &mut Unstructured<'_>| input.arbitrary::<Vec<u8>>().map(Bytes::from);
    let items = |input: &mut Unstructured<'_>| -> Result<Vec<_>> {
        (0..input.int_in_range(0..=11)?).map(|_| value(input, depth + 1)).collect()
    };
    Ok(match input.int_in_range(0..=if depth < 40 { 12 } else { 8 })? {
        0 => Value::Null,
        1 => Value::Simple(bytes(input)?.into_iter().filter(|b| !b"\r\n".contains(b)).collect()),
        2 => Value::Error(bytes(input)?),
        3 => Value::Integer(input.arbitrary()?),
        4 => Value::Bulk(bytes(input)?),
        5 => Value::Double(input.arbitrary()?),
        6 => Value::Boolean(input.arbitrary()?),
        7 => Value::BigNumber(input.arbitrary::<i128>()?.to_string()),
        8 => Value::Verbatim { format: input.arbitrary()?, text: bytes(input)? },
        9 => Value::Set(items(input)?),
        10 => {
            let mut items = items(input)?.into_iter();
            Value::Map(std::iter::from_fn(|| items.next().zip(items.next())).collect())
        }
        11 if depth == 0 => Value::Push(items(input)?),
        _ => Value::Array(items(input)?),
    })
}

/// Writes `value` with attributes and streamed types wherever the input says.
fn spell(
    value: &Value,
    out: &mut Encoder<'_, BytesMut>,
    input: &mut Unstructured<'_>,
) -> Result<()> {
    let (has_attribute, is_streamed, chunk): (bool, bool, u8) = input.arbitrary()?;
    if has_attribute {
        out.attributes(&[(Value::Null, Value::Array(vec![Value::Integer(1)]))]);
    }
    match (value, is_streamed) {
        (Value::Bulk(bytes), true) => out.streamed_string(bytes.chunks(usize::from(chunk) + 1)),
        (Value::Array(items), true) => out.streamed_array(items.clone()),
        (Value::Set(items), true) => out.streamed_set(items.clone()),
        (Value::Map(pairs), true) => out.streamed_map(pairs.clone()),
        (Value::Array(items), false) => {
            out.array(items.len());
            return items.iter().try_for_each(|item| spell(item, out, input));
        }
        _ => out.value(value),
    };
    Ok(())
}

fn command(input: &mut Unstructured<'_>) -> Result<()> {
    let (mut command, mut words) = (Command::empty(), Vec::new());
    for _ in 0..input.int_in_range(1..=24)? {
        let mut word: Vec<u8> = input.arbitrary()?;
        let (edit, size, index): (u8, u8, u8) = input.arbitrary()?;
        // Around this size an argument is shared instead of copied.
        word.resize(if size > 251 { 16_130 + usize::from(size) } else { word.len() }, edit);
        let index = usize::from(index) % (words.len() + 1);
        let (replaced, _) = match edit % 4 {
            0 => (words.len()..words.len(), command.arg(&word)),
            1 => (words.len()..words.len(), command.arg(Bytes::from(word.clone()))),
            2 => (index..index, command.insert(index, word.clone())),
            _ => (index..words.len().min(index + 1), command.replace(index, word.clone())),
        };
        words.splice(replaced, [word]);
    }
    assert!(command.iter().eq(&words) && command.len() == words.len());

    let (mut whole, mut split, mut shared) = (Vec::new(), Vec::new(), Vec::new());
    command.encode(&mut whole);
    command.encode_split(&mut split, |at, bytes| shared.push((at, bytes.clone())));
    for (at, bytes) in shared.into_iter().rev() {
        split = [&split[..at], &bytes, &split[at..]].concat();
    }
    assert!(whole == split && whole.len() == command.encoded_len());

    let read = |text: &[u8]| CommandReader::default().read(&mut text.into()).unwrap().unwrap();
    assert_eq!(read(&whole), command);
    if whole.len() < 4_000 {
        let typed: String =
            words.iter().map(|word| format!("\"{}\" ", word.escape_ascii())).collect();
        assert_eq!(read((typed + "\r\n").as_bytes()), command);
    }
    Ok(())
}

fn scalars(input: &mut Unstructured<'_>) -> Result<()> {
    fn same<T: Arg + FromReply + Debug>(value: T) {
        let read: T = decode_bulk(Command::new(&value).get(0).unwrap()).unwrap();
        assert_eq!(format!("{read:?}"), format!("{value:?}"));
    }
    same::<f64>(input.arbitrary()?);
    same::<f32>(input.arbitrary()?);
    same::<i64>(input.arbitrary()?);
    same::<u128>(input.arbitrary()?);
    same::<i128>(input.arbitrary()?);
    same::<bool>(input.arbitrary()?);
    same::<String>(input.arbitrary()?);
    let (millis, sequence): (u64, u64) = input.arbitrary()?;
    same::<StreamId>(format!("{millis}-{sequence}").parse().unwrap());
    Ok(())
}

#[derive(Arbitrary, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Plain {
    name: String,
    city: Option<String>,
    age: u8,
    score: f64,
    ratio: Option<f32>,
    letter: char,
    admin: bool,
    tags: Vec<String>,
    state: State,
    counts: BTreeMap<String, i64>,
}

#[derive(Arbitrary, Debug, Deserialize, PartialEq, Serialize)]
enum State {
    New,
    Named(String),
    Moved { to: (i8, f64) },
}

#[derive(Arbitrary, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Flattened {
    id: u64,
    #[serde(flatten)]
    rest: Plain,
}

fn structure<T>(input: &mut Unstructured<'_>) -> Result<()>
where
    T: for<'a> Arbitrary<'a> + Debug + DeserializeOwned + PartialEq + Serialize,
{
    let value: T = input.arbitrary()?;
    let shown = format!("{value:?}");
    let (mut fields, document, mut frame) = (Command::empty(), Command::new(Json(&value)), vec![]);
    fields.pairs(Fields(&value)).encode(&mut frame);
    if shown.contains("NaN") {
        return Ok(());
    }
    // JSON has no infinity, which is the one reason to refuse.
    match fields.failure() {
        None => assert_eq!(decode::<Fields<T>>(&frame).expect(&shown).0, value),
        Some(reason) => assert!(shown.contains("inf"), "{reason}"),
    }
    match document.failure() {
        None => {
            assert_eq!(decode_bulk::<Json<T>>(document.get(0).unwrap()).expect(&shown).0, value)
        }
        Some(reason) => assert!(shown.contains("inf"), "{reason}"),
    }
    Ok(())
}
