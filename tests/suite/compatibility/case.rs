//! A case of the resp-compatibility suite: its lines, and whether a reply is the one expected.

use respire::Value;
use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Deserialize)]
pub(super) struct Case {
    pub(super) name: String,
    command: Vec<String>,
    /// One for each line. A few cases have one too many.
    pub(super) result: Vec<Json>,
    since: String,
    /// The only topology that it is for.
    pub(super) tags: Option<String>,
    #[serde(default)]
    pub(super) skipped: bool,
    #[serde(default)]
    sort_result: bool,
    #[serde(default)]
    float_result: bool,
    #[serde(default)]
    command_binary: bool,
}

impl Case {
    pub(super) fn since(&self) -> (u32, u32) {
        let mut parts = self.since.split('.').map(|part| part.parse().unwrap());
        (parts.next().unwrap(), parts.next().unwrap())
    }

    pub(super) fn lines(&self) -> Vec<Vec<Vec<u8>>> {
        self.command.iter().map(|line| self.words(line)).collect()
    }

    fn words(&self, line: &str) -> Vec<Vec<u8>> {
        let (mut words, mut word, mut quoted) = (Vec::new(), Vec::new(), false);
        let mut bytes = line.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => quoted = !quoted,
                b' ' if !quoted => words.push(std::mem::take(&mut word)),
                b'\\' if self.command_binary => word.push(unescape(&mut bytes)),
                _ => word.push(byte),
            }
        }
        words.push(word);
        words
    }

    pub(super) fn accepts(&self, reply: &Value, expected: &Json) -> bool {
        self.same(&self.ordered(json(reply)), &self.ordered(expected.clone()))
    }

    fn ordered(&self, json: Json) -> Json {
        let Json::Array(items) = json else { return json };
        let mut items: Vec<_> = items.into_iter().map(|item| self.ordered(item)).collect();
        if self.sort_result {
            items.sort_by_key(Json::to_string);
        }
        items.into()
    }

    fn same(&self, got: &Json, expected: &Json) -> bool {
        let number = |json: &Json| json.as_str()?.parse::<f64>().ok().filter(|_| self.float_result);
        match (got, expected, number(got).zip(number(expected))) {
            (Json::Array(got), Json::Array(expected), _) => {
                got.len() == expected.len()
                    && got.iter().zip(expected).all(|(a, b)| self.same(a, b))
            }
            (_, _, Some((got, expected))) => (got - expected).abs() <= 0.01,
            _ => got == expected,
        }
    }
}

fn unescape(bytes: &mut impl Iterator<Item = u8>) -> u8 {
    let mut next = || bytes.next().unwrap();
    match next() {
        b'x' => u8::from_str_radix(str::from_utf8(&[next(), next()]).unwrap(), 16).unwrap(),
        b'a' => 0x07,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        other => other,
    }
}

fn json(reply: &Value) -> Json {
    match reply {
        Value::Null => Json::Null,
        Value::Integer(number) => (*number).into(),
        Value::Simple(text) | Value::Bulk(text) => String::from_utf8_lossy(text).into(),
        Value::Array(items) => items.iter().map(json).collect(),
        other => panic!("{other:?} is not a RESP2 reply"),
    }
}
