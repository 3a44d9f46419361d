use bytes::Bytes;

use crate::protocol_error::{Fault, ProtocolError};
use crate::{DecodeError, Encoder, FromReply, Limits, Protocol, Reply, Token};

/// Any reply, owned. Attributes are left out, and streamed types are whole.
///
/// ```
/// use respire_resp::Value;
///
/// let value: Value = respire_resp::decode(b"*2\r\n:1\r\n$1\r\n2\r\n")?;
/// assert_eq!(value, Value::Array(vec![Value::Integer(1), Value::Bulk("2".into())]));
/// assert_eq!(value.decode::<Vec<u32>>()?, [1, 2]);
/// # Ok::<(), respire_resp::DecodeError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A status line, such as `OK`.
    Simple(Bytes),
    /// A simple or blob error. Its text need not be UTF-8.
    Error(Bytes),
    /// An integer.
    Integer(i64),
    /// A binary string.
    Bulk(Bytes),
    /// RESP3's null, or RESP2's null string or null array.
    Null,
    /// A floating-point number.
    Double(f64),
    /// A boolean.
    Boolean(bool),
    /// The sign and digits of an integer of any size.
    BigNumber(String),
    /// Text for people to read.
    Verbatim {
        /// How the text is marked up, such as `txt` or `mkd`.
        format: [u8; 3],
        /// The text itself.
        text: Bytes,
    },
    /// An ordered list.
    Array(Vec<Value>),
    /// An unordered list.
    Set(Vec<Value>),
    /// Keys and their values, in the order sent.
    Map(Vec<(Value, Value)>),
    /// An out-of-band message. Inside an aggregate, a peer does not count it as an element.
    Push(Vec<Value>),
}

impl Value {
    /// Converts to `T`, by the same rules as a reply on the wire.
    pub fn decode<T: FromReply>(&self) -> Result<T, DecodeError> {
        let mut frame = Vec::new();
        Encoder::new(&mut frame, Protocol::Resp3).value(self);
        crate::decode_with(&frame.into(), T::from_reply)
    }

    pub(crate) fn read(mut reply: Reply<'_, '_>) -> Result<Self, ProtocolError> {
        let mut open: Vec<Unfinished> = Vec::new();
        loop {
            if reply.is_aggregate() && open.len() == Limits::DEPTH_CEILING {
                return Err(Fault::Depth(Limits::DEPTH_CEILING).into());
            }
            let mut value = Self::start(&reply);
            if reply.is_aggregate() && reply.head.count() > 0 {
                open.push(Unfinished { value, left: reply.head.count() });
            } else {
                loop {
                    let Some(parent) = open.last_mut() else { return Ok(value) };
                    let full = parent.add(value);
                    let Some(finished) = open.pop_if(|_| full) else { break };
                    value = finished.value;
                }
            }
            reply = reply.following()?;
        }
    }

    /// A scalar, or an aggregate without its elements.
    fn start(reply: &Reply<'_, '_>) -> Self {
        match reply.token() {
            Token::Simple(_) => Self::Simple(reply.owned_body()),
            Token::Error(_) => Self::Error(reply.owned_body()),
            Token::Integer(integer) => Self::Integer(integer),
            Token::Bulk(_) => Self::Bulk(reply.owned_body()),
            Token::Null => Self::Null,
            Token::Double(double) => Self::Double(double),
            Token::Boolean(boolean) => Self::Boolean(boolean),
            Token::BigNumber(digits) => Self::BigNumber(String::from_utf8_lossy(digits).into()),
            Token::Verbatim(_) => {
                Self::Verbatim { format: reply.head.format(), text: reply.owned_body() }
            }
            Token::Array(len) => Self::Array(Vec::with_capacity(len)),
            Token::Set(len) => Self::Set(Vec::with_capacity(len)),
            Token::Map(pairs) => Self::Map(Vec::with_capacity(pairs)),
            Token::Push(len) => Self::Push(Vec::with_capacity(len)),
        }
    }
}

/// An aggregate that still lacks `left` elements.
struct Unfinished {
    value: Value,
    left: usize,
}

impl Unfinished {
    /// Adds an element, and tells whether it was the last.
    fn add(&mut self, element: Value) -> bool {
        self.left -= 1;
        match &mut self.value {
            Value::Map(pairs) => match pairs.last_mut() {
                Some((_, value)) if self.left.is_multiple_of(2) => *value = element,
                _ => pairs.push((element, Value::Null)),
            },
            Value::Array(items) | Value::Set(items) | Value::Push(items) => items.push(element),
            _ => {}
        }
        self.left == 0
    }
}

impl FromReply for Value {
    fn from_reply(reply: Reply<'_, '_>) -> Result<Self, DecodeError> {
        Ok(Self::read(reply)?)
    }
}
