//! Changes replies as trees, so that they stay valid RESP and reach the code behind the scanner.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use respire::resp::{Protocol, Value, decode};

use crate::frames;

const EDGES: [i64; 12] =
    [0, 1, -1, -2, 255, 16_383, 16_384, 65_535, 65_536, 1 << 32, i64::MAX, i64::MIN];
const NUMBERS: [&str; 8] =
    ["18446744073709551615", "9223372036854775808", "1e19", "1e400", "-0", "nan", "inf", "1e-400"];

/// Mutates `data[..size]`, whose frames start after `skip` bytes, and returns its new size.
pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32, skip: usize) -> usize {
    let random = &mut Rng::with_seed(seed.into());
    let input = data.get(skip..size).unwrap_or_default();
    let mut values: Vec<Value> = frames::plain(input).flat_map(|frame| decode(&frame)).collect();
    if !values.is_empty() && random.u8(..4) > 0 {
        change_list(&mut values, random);
        let frames = frames::encode(&values, Protocol::Resp3);
        if skip + frames.len() <= most {
            data[skip..][..frames.len()].copy_from_slice(&frames);
            return skip + frames.len();
        }
    }
    fuzzer_mutate(data, size, most)
}

fn change_list(items: &mut Vec<Value>, random: &mut Rng) {
    if items.is_empty() {
        return items.push(fresh(random));
    }
    let (one, other) = (random.usize(..items.len()), random.usize(..items.len()));
    match random.u8(..24) {
        0 => drop(items.remove(one)),
        1 => items.insert(other, items[one].clone()),
        2 => items.insert(one, fresh(random)),
        3 => items.swap(one, other),
        _ => change(&mut items[one], random),
    }
}

fn change(value: &mut Value, random: &mut Rng) {
    match (random.u8(..16), &mut *value) {
        (0, _) => *value = Value::Array(vec![value.clone()]),
        (2.., Value::Array(items) | Value::Set(items) | Value::Push(items)) => {
            change_list(items, random);
        }
        (2.., Value::Map(pairs)) if !pairs.is_empty() => {
            let one = random.usize(..pairs.len());
            match random.u8(..12) {
                0 => drop(pairs.remove(one)),
                1 => pairs.push(pairs[one].clone()),
                2 => change(&mut pairs[one].0, random),
                _ => change(&mut pairs[one].1, random),
            }
        }
        (4.., Value::Bulk(text) | Value::Simple(text) | Value::Error(text)) => {
            let mut bytes = text.to_vec();
            if random.u8(..4) == 0 {
                replace_digits(&mut bytes, random);
            } else {
                bytes.resize(text.len() + 32, 0);
                let size = fuzzer_mutate(&mut bytes, text.len(), text.len() + 32);
                bytes.truncate(size);
            }
            *text = bytes.into();
        }
        (8.., Value::Integer(integer)) => *integer = integer.wrapping_add(random.i64(-9..=9)),
        _ => *value = fresh(random),
    }
}

/// Puts an extreme number in place of one inside a line, such as a time in CLIENT LIST.
fn replace_digits(text: &mut Vec<u8>, random: &mut Rng) {
    let start = random.usize(..=text.len());
    let is_digit = |byte: &&u8| byte.is_ascii_digit();
    let start = start + text[start..].iter().take_while(|byte| !is_digit(byte)).count();
    let end = start + text[start..].iter().take_while(is_digit).count();
    text.splice(start..end, extreme(random).into_bytes());
}

fn extreme(random: &mut Rng) -> String {
    if random.bool() {
        random.choice(EDGES).unwrap().to_string()
    } else {
        random.choice(NUMBERS).unwrap().to_owned()
    }
}

fn fresh(random: &mut Rng) -> Value {
    match random.u8(..14) {
        0 => Value::Null,
        1 => Value::Boolean(random.bool()),
        2 => Value::Double(extreme(random).parse().unwrap()),
        3 => Value::BigNumber(random.i128(..).to_string()),
        4 => Value::Error("ERR no".into()),
        5 => Value::Verbatim { format: *b"txt", text: extreme(random).into() },
        6 => Value::Array(Vec::new()),
        7 => Value::Set(vec![fresh(random)]),
        8 => Value::Map(vec![(fresh(random), fresh(random))]),
        9 | 10 => Value::Bulk(extreme(random).into()),
        _ => Value::Integer(random.choice(EDGES).unwrap()),
    }
}
