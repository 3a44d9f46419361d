use std::fmt;

use crate::lexer::{self, Head, Kind};
use crate::{DecodeError, FromReply, Limits, ProtocolError, Scanner, Token};

/// One whole, valid frame, borrowed from the input.
///
/// It is a view, not a tree: reading it allocates nothing unless it nests more than 16 deep.
/// Each level that you enter passes over its bytes again; [`decode`](Self::decode) does not.
///
/// ```
/// use respire_resp::{Content, Frame, Token};
///
/// let frame = Frame::parse(b"|1\r\n+ttl\r\n:60\r\n*1\r\n+hi\r\n")?.unwrap();
/// assert_eq!(frame.attributes().count(), 1);
/// let Content::Array(mut elements) = frame.content() else { panic!() };
/// assert_eq!(elements.next().unwrap().scalar(), Some(Token::Simple(b"hi")));
/// # Ok::<(), respire_resp::ProtocolError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    bytes: &'a [u8],
    /// For a frame that is not a scalar, `body` is all that follows the header.
    head: Head<'a>,
}

/// What a [`Frame`] holds. A streamed aggregate reads like any other.
#[derive(Clone, Debug)]
pub enum Content<'a> {
    /// Anything that is in one piece.
    Scalar(Token<'a>),
    /// A string that was sent in chunks.
    StreamedString(Chunks<'a>),
    /// An array.
    Array(Elements<'a>),
    /// A set.
    Set(Elements<'a>),
    /// A map, as key, value, key, value and so on.
    Map(Elements<'a>),
    /// An out-of-band message.
    Push(Elements<'a>),
}

impl<'a> Frame<'a> {
    /// Reads the frame at the start of `input` under the default [`Limits`], if all of it is
    /// there. For input that arrives in pieces, use a [`Decoder`](crate::Decoder).
    #[inline(always)]
    pub fn parse(input: &'a [u8]) -> Result<Option<Self>, ProtocolError> {
        if let Some((frame, _)) = Self::common_scalar(input) {
            return Ok(Some(frame));
        }
        let extent = Scanner::new(Limits::default()).scan(input)?;
        Ok(extent.and_then(|extent| Self::scanned(&input[..extent.len])))
    }

    /// Views `bytes`, which a scanner found to be exactly one frame.
    #[inline]
    pub(crate) fn scanned(bytes: &'a [u8]) -> Option<Self> {
        let (mut head, inside) = lexer::next(skip_all(bytes, b"|")?).ok()?;
        if !head.kind.is_scalar() {
            head.body = inside;
        }
        Some(Self { bytes, head })
    }

    #[inline(always)]
    fn common_scalar(input: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (head, rest) = lexer::common(input).filter(|(head, _)| head.kind.is_scalar())?;
        Some((Self { bytes: &input[..input.len() - rest.len()], head }, rest))
    }

    /// Splits the next element off an aggregate, unless the aggregate is over.
    #[inline(never)]
    fn element(input: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let start = skip_all(input, b">")?;
        let (mut head, mut rest) = lexer::next(skip_all(start, ASIDES)?).ok()?;
        if head.kind == Kind::End {
            return None;
        }
        if !head.kind.is_scalar() {
            let inside = rest;
            rest = skip(head, inside)?;
            head.body = &inside[..inside.len() - rest.len()];
        }
        Some((Self { bytes: &start[..start.len() - rest.len()], head }, rest))
    }

    /// The frame as it was sent, with its attributes. Its length is how much input it took.
    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The value, if it is in one piece.
    #[inline]
    pub fn scalar(&self) -> Option<Token<'a>> {
        self.head.kind.is_scalar().then(|| Token::new(self.head))
    }

    /// The value, of whatever type.
    #[inline(always)]
    pub fn content(&self) -> Content<'a> {
        let elements = Elements { rest: self.head.body };
        match self.head.kind {
            Kind::Array | Kind::StreamedArray => Content::Array(elements),
            Kind::Set | Kind::StreamedSet => Content::Set(elements),
            Kind::Map | Kind::StreamedMap => Content::Map(elements),
            Kind::Push => Content::Push(elements),
            Kind::StreamedString => Content::StreamedString(Chunks { rest: self.head.body }),
            _ => Content::Scalar(Token::new(self.head)),
        }
    }

    /// The keys and values of the attributes that precede the value.
    pub fn attributes(&self) -> impl Iterator<Item = (Self, Self)> + use<'a> {
        let mut rest = self.bytes;
        let blocks = std::iter::from_fn(move || {
            let start = skip_all(rest, b">").filter(|start| start.starts_with(b"|"))?;
            let (head, inside) = lexer::next(start).ok()?;
            rest = skip(head, inside)?;
            Some(Elements { rest: &inside[..inside.len() - rest.len()] })
        });
        let mut flat = blocks.flatten();
        std::iter::from_fn(move || flat.next().zip(flat.next()))
    }

    /// Converts the frame to `T`, passing over attributes and nested pushes.
    /// [`flatten`](crate::flatten) hands those pushes out.
    pub fn decode<T: FromReply>(&self) -> Result<T, DecodeError> {
        let from_value = match self.head.kind {
            Kind::Push => self.bytes,
            _ => skip_all(self.bytes, ASIDES).unwrap_or_default(),
        };
        match Scanner::new(Limits::WIDEST).scan(from_value)? {
            Some(extent) if extent.plain => crate::decode(from_value),
            _ => crate::decode(&crate::flatten(from_value, |_| {})?),
        }
    }
}

/// The markers of what may precede a value inside an aggregate: attributes and pushes.
const ASIDES: &[u8] = b"|>";

/// What follows the aggregate or streamed string that `head` opens and `inside` continues.
#[inline]
fn skip<'a>(head: Head<'_>, inside: &'a [u8]) -> Option<&'a [u8]> {
    // The bytes are known to be valid, so while they are plain it is enough to count values.
    let (mut kind, mut owed, mut rest) = (head.kind, head.count(), inside);
    while kind <= Kind::Map {
        if owed == 0 {
            return Some(rest);
        }
        let next;
        (next, rest) = lexer::next(rest).ok()?;
        kind = next.kind;
        owed = owed - 1 + if kind.is_scalar() { 0 } else { next.count() };
    }
    Scanner::skip(head, inside)
}

/// Passes over the leading aggregates that start with one of `markers`.
#[inline]
fn skip_all<'a>(mut input: &'a [u8], markers: &[u8]) -> Option<&'a [u8]> {
    while input.first().is_some_and(|marker| markers.contains(marker)) {
        let (head, inside) = lexer::next(input).ok()?;
        input = skip(head, inside)?;
    }
    Some(input)
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame(\"{}\")", self.bytes.escape_ascii())
    }
}

/// The elements of an aggregate [`Frame`], without any pushes that interrupt it.
#[derive(Clone, Debug)]
pub struct Elements<'a> {
    /// Ends where the aggregate does.
    rest: &'a [u8],
}

impl<'a> Iterator for Elements<'a> {
    type Item = Frame<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Frame<'a>> {
        let (frame, rest) = match Frame::common_scalar(self.rest) {
            Some(element) => element,
            None if self.rest.is_empty() => return None,
            None => Frame::element(self.rest)?,
        };
        self.rest = rest;
        Some(frame)
    }
}

/// The chunks of a streamed string.
#[derive(Clone, Debug)]
pub struct Chunks<'a> {
    rest: &'a [u8],
}

impl<'a> Iterator for Chunks<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let (chunk, rest) = lexer::next(self.rest).ok()?;
        self.rest = rest;
        Some(chunk.body).filter(|body| !body.is_empty())
    }
}
