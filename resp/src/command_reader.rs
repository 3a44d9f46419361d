use bytes::{Buf, BytesMut};

use crate::lexer::{self, Kind, LONG_LINE};
use crate::protocol_error::{Fault, ProtocolError};
use crate::reply::Cursor;
use crate::{Command, Limits, Scanner, inline_command};

/// Reads the commands that a client sends: arrays of bulk strings, or lines as typed into telnet.
///
/// A line may hold 64 KiB, and is quoted as in `redis-cli`. Empty commands are passed over.
///
/// ```
/// let mut buffer = bytes::BytesMut::from("SET motto \"carpe diem\"\r\n");
/// let command = respire_resp::CommandReader::default().read(&mut buffer)?.unwrap();
/// assert_eq!(command.get(2), Some(&b"carpe diem"[..]));
/// # Ok::<(), respire_resp::ProtocolError>(())
/// ```
#[derive(Clone, Debug)]
pub struct CommandReader {
    scanner: Scanner,
    limits: Limits,
    /// How much of an inline command is known to hold no line ending.
    searched: usize,
}

impl CommandReader {
    /// Makes a reader that refuses commands beyond `limits`.
    pub fn new(limits: Limits) -> Self {
        Self { scanner: Scanner::new(limits), limits, searched: 0 }
    }

    /// Takes the next command out of `buffer`, once all of it is there.
    pub fn read(&mut self, buffer: &mut BytesMut) -> Result<Option<Command>, ProtocolError> {
        loop {
            let command = match buffer.first() {
                Some(b'*') => self.read_array(buffer)?,
                Some(_) => self.read_line(buffer)?,
                None => None,
            };
            if !command.as_ref().is_some_and(Command::is_empty) {
                return Ok(command);
            }
        }
    }

    fn read_array(&mut self, buffer: &mut BytesMut) -> Result<Option<Command>, ProtocolError> {
        const MALFORMED: Fault = Fault::Malformed("a command is not an array of bulk strings");
        let Some(extent) = self.scanner.scan(buffer)? else { return Ok(None) };
        if !extent.plain {
            return Err(MALFORMED.into());
        }
        let frame = buffer.split_to(extent.len).freeze();
        let cursor = Cursor::new(&frame, Some(&frame));
        let mut command = Command::empty();
        let (_, mut rest) = lexer::next(&frame)?;
        while !rest.is_empty() {
            let head;
            (head, rest) = lexer::next(rest)?;
            if head.kind != Kind::Bulk {
                return Err(MALFORMED.into());
            }
            match cursor.share(head.body) {
                Some(bytes) => command.push_shared(bytes),
                None => command.push(head.body),
            }
        }
        Ok(Some(command))
    }

    fn read_line(&mut self, buffer: &mut BytesMut) -> Result<Option<Command>, ProtocolError> {
        let longest = LONG_LINE.min(self.limits.reply);
        let window = &buffer[..buffer.len().min(longest)];
        let start = std::mem::take(&mut self.searched).min(window.len());
        let Some(at) = memchr::memchr(b'\n', &window[start..]) else {
            self.searched = window.len();
            return if window.len() == longest {
                Err(Fault::Inline(longest).into())
            } else {
                Ok(None)
            };
        };
        let command = inline_command::parse(&window[..start + at], &self.limits)?;
        buffer.advance(start + at + 1);
        Ok(Some(command))
    }
}

impl Default for CommandReader {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}
