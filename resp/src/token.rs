use crate::lexer::{Head, Kind};
use crate::number;

/// The start of a value: a whole scalar, borrowed from the input, or an aggregate's header.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A status line, such as `OK`.
    Simple(&'a [u8]),
    /// A simple or blob error. Its text need not be UTF-8.
    Error(&'a [u8]),
    /// An integer.
    Integer(i64),
    /// A binary string.
    Bulk(&'a [u8]),
    /// RESP3's null, or RESP2's null string or null array.
    Null,
    /// A floating-point number.
    Double(f64),
    /// A boolean.
    Boolean(bool),
    /// The sign and digits of an integer of any size.
    BigNumber(&'a [u8]),
    /// Text for people to read, without its format prefix.
    Verbatim(&'a [u8]),
    /// An array of this many elements.
    Array(usize),
    /// A set of this many elements.
    Set(usize),
    /// A map of this many pairs.
    Map(usize),
    /// An out-of-band message of this many elements.
    Push(usize),
}

impl<'a> Token<'a> {
    /// `head` must be plain.
    #[inline]
    pub(crate) fn new(head: Head<'a>) -> Self {
        match head.kind {
            Kind::Bulk => Self::Bulk(head.body),
            Kind::Simple => Self::Simple(head.body),
            Kind::Integer => Self::Integer(head.number),
            Kind::Double => Self::Double(number::parse_double(head.body).unwrap_or(f64::NAN)),
            Kind::Boolean => Self::Boolean(head.number != 0),
            Kind::BigNumber => Self::BigNumber(head.body),
            Kind::Verbatim => Self::Verbatim(head.body),
            Kind::Error => Self::Error(head.body),
            Kind::Array => Self::Array(head.count()),
            Kind::Set => Self::Set(head.count()),
            Kind::Map => Self::Map(head.count() / 2),
            Kind::Push => Self::Push(head.count()),
            _ => Self::Null,
        }
    }

    pub(crate) fn description(&self) -> &'static str {
        match self {
            Self::Simple(_) => "a status",
            Self::Error(_) => "an error",
            Self::Integer(_) => "an integer",
            Self::Bulk(_) | Self::Verbatim(_) => "a string",
            Self::Null => "nil",
            Self::Double(_) => "a double",
            Self::Boolean(_) => "a boolean",
            Self::BigNumber(_) => "a big number",
            Self::Array(_) => "an array",
            Self::Set(_) => "a set",
            Self::Map(_) => "a map",
            Self::Push(_) => "a push",
        }
    }
}
