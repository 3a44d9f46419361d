use bytes::BufMut;

use crate::{Value, number};

/// A version of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// What every connection speaks at first.
    Resp2,
    /// What a connection speaks after `HELLO 3`.
    Resp3,
}

/// Writes frames, piece by piece or from a [`Value`].
///
/// Under RESP2, each RESP3 type takes the form that Redis gives it there. No text can break out
/// of its frame.
///
/// ```
/// use respire_resp::{Encoder, Protocol};
///
/// let mut out = Vec::new();
/// Encoder::new(&mut out, Protocol::Resp2).map(1).bulk(b"pi").double(3.5);
/// assert_eq!(out, b"*2\r\n$2\r\npi\r\n$3\r\n3.5\r\n");
/// ```
#[derive(Debug)]
pub struct Encoder<'a, B> {
    out: &'a mut B,
    resp3: bool,
}

impl<'a, B: BufMut> Encoder<'a, B> {
    /// Makes an encoder that appends to `out`.
    pub fn new(out: &'a mut B, protocol: Protocol) -> Self {
        Self { out, resp3: protocol == Protocol::Resp3 }
    }

    /// Writes a whole value.
    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Simple(text) => self.simple(text),
            Value::Error(text) => self.error(text),
            Value::Integer(integer) => self.integer(*integer),
            Value::Bulk(bytes) => self.bulk(bytes),
            Value::Null => self.null(),
            Value::Double(double) => self.double(*double),
            Value::Boolean(boolean) => self.boolean(*boolean),
            Value::BigNumber(digits) => self.big_number(digits),
            Value::Verbatim { format, text } => self.verbatim(*format, text),
            Value::Array(items) => self.array(items.len()).values(items),
            Value::Set(items) => self.set(items.len()).values(items),
            Value::Push(items) => self.push(items.len()).values(items),
            Value::Map(pairs) => self.map(pairs.len()).pairs(pairs),
        }
    }

    /// Writes a status line, or a bulk string if `text` holds a line break.
    pub fn simple(&mut self, text: &[u8]) -> &mut Self {
        if has_line_break(text) { self.bulk(text) } else { self.line(b'+', text) }
    }

    /// Writes an error. One with line breaks is a blob error; RESP2 gets spaces for them.
    pub fn error(&mut self, text: &[u8]) -> &mut Self {
        if !has_line_break(text) {
            return self.line(b'-', text);
        }
        if self.resp3 {
            return self.blob(b'!', text);
        }
        let lines: Vec<_> = text.split(|byte| matches!(byte, b'\r' | b'\n')).collect();
        self.line(b'-', &lines.join(&b' '))
    }

    /// Writes an integer.
    pub fn integer(&mut self, integer: i64) -> &mut Self {
        self.line(b':', itoa::Buffer::new().format(integer).as_bytes())
    }

    /// Writes a binary string.
    pub fn bulk(&mut self, bytes: &[u8]) -> &mut Self {
        self.blob(b'$', bytes)
    }

    /// Writes a null, which in RESP2 is the null string.
    pub fn null(&mut self) -> &mut Self {
        if self.resp3 { self.line(b'_', b"") } else { self.line(b'$', b"-1") }
    }

    /// Writes a null, which in RESP2 is the null array.
    pub fn null_array(&mut self) -> &mut Self {
        if self.resp3 { self.null() } else { self.line(b'*', b"-1") }
    }

    /// Writes a double in its shortest exact form.
    pub fn double(&mut self, double: f64) -> &mut Self {
        let mut buffer = ryu::Buffer::new();
        let text = number::format_float(&mut buffer, double);
        if self.resp3 { self.line(b',', text) } else { self.bulk(text) }
    }

    /// Writes a boolean, which in RESP2 is 0 or 1.
    pub fn boolean(&mut self, boolean: bool) -> &mut Self {
        if self.resp3 {
            self.line(b'#', if boolean { b"t" } else { b"f" })
        } else {
            self.integer(boolean.into())
        }
    }

    /// Writes a big number, or a bulk string if `digits` is not an integer.
    pub fn big_number(&mut self, digits: &str) -> &mut Self {
        let text = digits.as_bytes();
        if self.resp3 && number::is_integer(text) { self.line(b'(', text) } else { self.bulk(text) }
    }

    /// Writes text with its format, such as `txt` or `mkd`.
    pub fn verbatim(&mut self, format: [u8; 3], text: &[u8]) -> &mut Self {
        if !self.resp3 {
            return self.bulk(text);
        }
        self.header(b'=', format.len() + 1 + text.len()).out.put_slice(&format);
        self.line(b':', text)
    }

    /// Starts an array. Its `len` elements must follow.
    pub fn array(&mut self, len: usize) -> &mut Self {
        self.header(b'*', len)
    }

    /// Starts a set. Its `len` elements must follow.
    pub fn set(&mut self, len: usize) -> &mut Self {
        self.header(if self.resp3 { b'~' } else { b'*' }, len)
    }

    /// Starts an out-of-band message. Its `len` elements must follow.
    pub fn push(&mut self, len: usize) -> &mut Self {
        self.header(if self.resp3 { b'>' } else { b'*' }, len)
    }

    /// Starts a map. A key and a value must follow for each of its `pairs`.
    pub fn map(&mut self, pairs: usize) -> &mut Self {
        if self.resp3 { self.header(b'%', pairs) } else { self.array(pairs.saturating_mul(2)) }
    }

    /// Writes the attributes of the value that follows. RESP2 gets nothing.
    pub fn attributes(&mut self, pairs: &[(Value, Value)]) -> &mut Self {
        if self.resp3 { self.header(b'|', pairs.len()).pairs(pairs) } else { self }
    }

    /// Writes a string of unknown length. RESP2 gets it in one piece.
    pub fn streamed_string(&mut self, chunks: impl IntoIterator<Item: AsRef<[u8]>>) -> &mut Self {
        // An empty chunk would end the string.
        let chunks = chunks.into_iter().filter(|chunk| !chunk.as_ref().is_empty());
        if !self.resp3 {
            let mut whole = Vec::new();
            chunks.for_each(|chunk| whole.extend_from_slice(chunk.as_ref()));
            return self.bulk(&whole);
        }
        chunks
            .fold(self.line(b'$', b"?"), |to, chunk| to.blob(b';', chunk.as_ref()))
            .header(b';', 0)
    }

    /// Writes an array of unknown length. RESP2 gets it counted.
    pub fn streamed_array(&mut self, items: impl IntoIterator<Item = Value>) -> &mut Self {
        self.streamed(b'*', items)
    }

    /// Writes a set of unknown length. RESP2 gets it counted.
    pub fn streamed_set(&mut self, items: impl IntoIterator<Item = Value>) -> &mut Self {
        self.streamed(b'~', items)
    }

    /// Writes a map of unknown length. RESP2 gets it counted.
    pub fn streamed_map(&mut self, pairs: impl IntoIterator<Item = (Value, Value)>) -> &mut Self {
        self.streamed(b'%', pairs.into_iter().flat_map(<[Value; 2]>::from))
    }

    fn streamed(&mut self, marker: u8, items: impl IntoIterator<Item = Value>) -> &mut Self {
        let items = items.into_iter();
        if !self.resp3 {
            return self.value(&Value::Array(items.collect()));
        }
        items.fold(self.line(marker, b"?"), |to, item| to.value(&item)).line(b'.', b"")
    }

    fn values(&mut self, items: &[Value]) -> &mut Self {
        items.iter().fold(self, Self::value)
    }

    fn pairs(&mut self, pairs: &[(Value, Value)]) -> &mut Self {
        pairs.iter().fold(self, |to, (key, value)| to.value(key).value(value))
    }

    fn header(&mut self, marker: u8, len: usize) -> &mut Self {
        put_header(self.out, marker, len);
        self
    }

    fn line(&mut self, marker: u8, text: &[u8]) -> &mut Self {
        put_line(self.out, marker, text);
        self
    }

    fn blob(&mut self, marker: u8, bytes: &[u8]) -> &mut Self {
        put_blob(self.out, marker, bytes);
        self
    }
}

fn has_line_break(text: &[u8]) -> bool {
    memchr::memchr2(b'\r', b'\n', text).is_some()
}

fn put_line(out: &mut impl BufMut, marker: u8, text: &[u8]) {
    out.put_u8(marker);
    out.put_slice(text);
    out.put_slice(b"\r\n");
}

#[inline(always)]
pub(crate) fn put_header(out: &mut impl BufMut, marker: u8, len: usize) {
    let digit = |place: usize| b'0' + (len / place % 10) as u8;
    match len {
        0..10 => out.put_slice(&[marker, digit(1), b'\r', b'\n']),
        10..100 => out.put_slice(&[marker, digit(10), digit(1), b'\r', b'\n']),
        _ => put_line(out, marker, itoa::Buffer::new().format(len).as_bytes()),
    }
}

#[inline]
pub(crate) fn put_blob(out: &mut impl BufMut, marker: u8, bytes: &[u8]) {
    put_header(out, marker, bytes.len());
    out.put_slice(bytes);
    out.put_slice(b"\r\n");
}
