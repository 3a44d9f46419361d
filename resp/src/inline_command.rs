//! Splits a typed line into arguments, by the quoting rules of Redis.

use crate::protocol_error::Fault;
use crate::{Command, Limits};

const UNBALANCED: Fault = Fault::Malformed("an inline command has unbalanced quotes");

pub(crate) fn parse(line: &[u8], limits: &Limits) -> Result<Command, Fault> {
    let mut command = Command::empty();
    let mut word = Vec::new();
    let mut rest = line.trim_ascii();
    while !rest.is_empty() {
        word.clear();
        rest = read_word(rest, &mut word)?.trim_ascii_start();
        if word.len() > limits.bulk {
            return Err(Fault::Bulk(limits.bulk));
        }
        if command.len() == limits.elements {
            return Err(Fault::Elements(limits.elements));
        }
        command.push(&word);
    }
    Ok(command)
}

fn read_word<'a>(mut input: &'a [u8], word: &mut Vec<u8>) -> Result<&'a [u8], Fault> {
    loop {
        match *input {
            [quote @ (b'"' | b'\''), ref rest @ ..] => return read_quoted(rest, quote, word),
            [byte, ref rest @ ..] if !byte.is_ascii_whitespace() => {
                word.push(byte);
                input = rest;
            }
            _ => return Ok(input),
        }
    }
}

fn read_quoted<'a>(mut input: &'a [u8], quote: u8, word: &mut Vec<u8>) -> Result<&'a [u8], Fault> {
    loop {
        let byte;
        (byte, input) = match *input {
            [b'\\', ref rest @ ..] if quote == b'"' => unescape(rest).ok_or(UNBALANCED)?,
            [b'\\', b'\'', ref rest @ ..] => (b'\'', rest),
            [byte, ref rest @ ..] if byte != quote => (byte, rest),
            [_, ref rest @ ..] if rest.first().is_none_or(u8::is_ascii_whitespace) => {
                return Ok(rest);
            }
            _ => return Err(UNBALANCED),
        };
        word.push(byte);
    }
}

/// Reads what follows a backslash between double quotes.
fn unescape(input: &[u8]) -> Option<(u8, &[u8])> {
    let hex = |digit: u8| char::from(digit).to_digit(16);
    if let [b'x', high, low, ref rest @ ..] = *input
        && let Some((high, low)) = hex(high).zip(hex(low))
    {
        return Some(((high * 16 + low) as u8, rest));
    }
    let (letter, rest) = input.split_first()?;
    let byte = match letter {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'a' => 0x07,
        other => *other,
    };
    Some((byte, rest))
}
