use std::collections::VecDeque;

use bytes::{Buf, Bytes, BytesMut};

use crate::reply::Cursor;
use crate::{Frame, Limits, ProtocolError, Scanner, Value};

/// Reads frames from input that arrives in pieces, in time that is linear however it is cut.
///
/// ```
/// use bytes::BytesMut;
/// use respire_resp::{Decoder, Value};
///
/// let mut decoder = Decoder::default();
/// let mut buffer = BytesMut::from(":4");
/// assert_eq!(decoder.value(&mut buffer)?, None);
/// buffer.extend_from_slice(b"2\r\n");
/// assert_eq!(decoder.value(&mut buffer)?, Some(Value::Integer(42)));
/// # Ok::<(), respire_resp::ProtocolError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Decoder {
    scanner: Scanner,
    /// Plain frames that were unpacked from one which had pushes inside.
    unpacked: VecDeque<Bytes>,
}

impl Decoder {
    /// Makes a decoder that refuses frames beyond `limits`.
    pub fn new(limits: Limits) -> Self {
        Self { scanner: Scanner::new(limits), unpacked: VecDeque::new() }
    }

    /// Borrows the frame at the start of `input`, once all of it is there.
    ///
    /// After `Ok(None)`, call it again with the same bytes and more. After a frame, go on from
    /// where [`Frame::as_bytes`] ends.
    #[inline]
    pub fn frame<'a>(&mut self, input: &'a [u8]) -> Result<Option<Frame<'a>>, ProtocolError> {
        Ok(self.scanner.scan(input)?.and_then(|extent| Frame::scanned(&input[..extent.len])))
    }

    /// Takes the next value out of `buffer`, once all of it is there.
    ///
    /// A push that interrupts an aggregate comes out first, as a value of its own. So call this
    /// until it gives `Ok(None)`, even when `buffer` is empty.
    pub fn value(&mut self, buffer: &mut BytesMut) -> Result<Option<Value>, ProtocolError> {
        if self.unpacked.is_empty() {
            let Some(extent) = self.scanner.scan(buffer)? else { return Ok(None) };
            if extent.plain {
                return to_value(&buffer.split_to(extent.len).freeze()).map(Some);
            }
            let on_push = |push: &[u8]| self.unpacked.push_back(Bytes::copy_from_slice(push));
            let plain = crate::flatten(&buffer[..extent.len], on_push)?;
            self.unpacked.push_back(plain.into());
            buffer.advance(extent.len);
        }
        self.unpacked.pop_front().as_ref().map(to_value).transpose()
    }
}

impl Default for Decoder {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}

fn to_value(frame: &Bytes) -> Result<Value, ProtocolError> {
    Value::read(Cursor::new(frame, Some(frame)).reply()?)
}
