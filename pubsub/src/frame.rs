//! Turns the bytes of a subscribed connection into frames.

use respire_resp::{DecodeError, FromReply, Limits, Reply, Scanner, Token};

use crate::{Error, ErrorKind, Kind, Message, Topic};

/// The size of the read buffer, unless one frame needs more.
pub(crate) const READ_SIZE: usize = 64 * 1024;

/// Something that a server sends on a subscribed connection.
#[derive(Debug)]
pub(crate) enum Frame {
    Message(Message),
    Joined(Topic),
    Left(Topic),
    Error(String),
    /// An ordinary reply, as to `PING` or `AUTH`.
    Reply,
    /// A push that is not about subscriptions.
    Unrelated,
}

impl FromReply for Frame {
    fn from_reply(reply: Reply<'_, '_>) -> Result<Self, DecodeError> {
        let other = match reply.token() {
            Token::Push(0) => return Ok(Self::Unrelated),
            Token::Push(_) => Self::Unrelated,
            Token::Array(1..) => Self::Reply,
            _ => return reply.decode::<()>().map(|()| Self::Reply),
        };
        let mut items = reply.items()?;
        let mut next = || {
            items.next_reply()?.ok_or_else(|| DecodeError::new("a pub/sub frame is short"))?.bytes()
        };
        let message = |kind, pattern, channel, payload| {
            let message = Message::new(kind, pattern, channel, payload);
            message.map(Self::Message).ok_or_else(|| DecodeError::new("a channel passes 4 GiB"))
        };
        match next()? {
            b"message" => message(Kind::Channel, &[], next()?, next()?),
            b"pmessage" => message(Kind::Pattern, next()?, next()?, next()?),
            b"smessage" => message(Kind::Shard, &[], next()?, next()?),
            b"subscribe" => Ok(Self::Joined(Topic::new(Kind::Channel, next()?))),
            b"psubscribe" => Ok(Self::Joined(Topic::new(Kind::Pattern, next()?))),
            b"ssubscribe" => Ok(Self::Joined(Topic::new(Kind::Shard, next()?))),
            b"unsubscribe" => Ok(Self::Left(Topic::new(Kind::Channel, next()?))),
            b"punsubscribe" => Ok(Self::Left(Topic::new(Kind::Pattern, next()?))),
            b"sunsubscribe" => Ok(Self::Left(Topic::new(Kind::Shard, next()?))),
            _ => Ok(other),
        }
    }
}

/// A read buffer, and the frames that the last read completed.
pub(crate) struct FrameReader {
    limits: Limits,
    scanner: Scanner,
    buffer: Vec<u8>,
    filled: usize,
    pub(crate) frames: Vec<Frame>,
}

impl FrameReader {
    pub(crate) fn new(limits: Limits) -> Self {
        let buffer = vec![0; READ_SIZE];
        Self { limits, scanner: Scanner::new(limits), buffer, filled: 0, frames: Vec::new() }
    }

    /// Where to read to. It grows with what has arrived, not with what a header promises.
    pub(crate) fn space(&mut self) -> &mut [u8] {
        if self.filled == self.buffer.len() {
            self.buffer.resize(self.filled + READ_SIZE, 0);
        }
        &mut self.buffer[self.filled..]
    }

    /// Takes in `read` new bytes. After an error, the frames before it are still good.
    pub(crate) fn advance(&mut self, read: usize) -> Result<(), Error> {
        let malformed = |error| Error::from_cause(ErrorKind::Protocol, error);
        self.filled += read;
        let mut rest = &self.buffer[..self.filled];
        loop {
            if self.scanner.needed() == 0 {
                rest = take_messages(rest, self.limits, &mut self.frames);
            }
            let Some(extent) = self.scanner.scan(rest).map_err(malformed)? else { break };
            let frame;
            (frame, rest) = rest.split_at(extent.len);
            if extent.plain {
                self.frames.push(decode(frame)?);
            } else {
                let mut pushes = Vec::new();
                let frame = respire_resp::flatten(frame, |push| pushes.push(decode(push)));
                for frame in pushes.into_iter().chain([decode(&frame.map_err(malformed)?)]) {
                    self.frames.push(frame?);
                }
            }
        }
        let used = self.filled - rest.len();
        if used > 0 {
            self.buffer.copy_within(used..self.filled, 0);
            self.filled -= used;
            self.buffer.truncate(READ_SIZE.max(self.filled));
            self.buffer.shrink_to(2 * READ_SIZE);
        }
        Ok(())
    }
}

/// Reads whole messages, as servers spell them, in one pass. Gives what is left for the general path.
fn take_messages<'a>(mut input: &'a [u8], limits: Limits, frames: &mut Vec<Frame>) -> &'a [u8] {
    let scanner = &mut Scanner::new(limits);
    while let [b'>' | b'*', header @ ..] = input {
        let (kind, mut rest) = if let Some(rest) = header.strip_prefix(b"3\r\n$7\r\nmessage\r\n") {
            (Kind::Channel, rest)
        } else if let Some(rest) = header.strip_prefix(b"4\r\n$8\r\npmessage\r\n") {
            (Kind::Pattern, rest)
        } else if let Some(rest) = header.strip_prefix(b"3\r\n$8\r\nsmessage\r\n") {
            (Kind::Shard, rest)
        } else {
            break;
        };
        let pattern =
            if kind == Kind::Pattern { take_bulk(scanner, &mut rest) } else { Some(&[][..]) };
        let Some(pattern) = pattern else { break };
        let Some(channel) = take_bulk(scanner, &mut rest) else { break };
        let Some(payload) = take_bulk(scanner, &mut rest) else { break };
        let Some(message) = Message::new(kind, pattern, channel, payload) else { break };
        frames.push(Frame::Message(message));
        input = rest;
    }
    input
}

#[inline(always)]
fn take_bulk<'a>(scanner: &mut Scanner, input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let [b'$', b'0'..=b'9', ..] = input else { return None };
    let len = scanner.scan(input).ok()??.len;
    let bulk = input.split_off(..len)?;
    bulk.get(bulk.iter().position(|&byte| byte == b'\n')? + 1..len - 2)
}

fn decode(frame: &[u8]) -> Result<Frame, Error> {
    respire_resp::decode(frame).or_else(|error| match error.server_error() {
        Some(text) => {
            // An unknown command is echoed with its arguments, which for AUTH are secret.
            let text = String::from_utf8_lossy(text);
            let text = text.split(", with args beginning with").next().unwrap_or_default();
            Ok(Frame::Error(text.to_owned()))
        }
        None => Err(Error::from_cause(ErrorKind::Protocol, error)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(input: &[u8], piece: usize) -> Result<FrameReader, Error> {
        read_within(usize::MAX, input, piece)
    }

    fn read_within(max_bulk: usize, input: &[u8], piece: usize) -> Result<FrameReader, Error> {
        let mut reader = FrameReader::new(Limits::default().max_bulk(max_bulk));
        let mut rest = input;
        while !rest.is_empty() {
            let space = reader.space();
            let len = piece.min(space.len()).min(rest.len());
            space[..len].copy_from_slice(&rest[..len]);
            rest = &rest[len..];
            reader.advance(len)?;
        }
        Ok(reader)
    }

    #[test]
    fn reads_both_protocols_however_they_are_cut() {
        let input = b"*3\r\n$9\r\nsubscribe\r\n$1\r\na\r\n:1\r\n\
            >3\r\n$7\r\nmessage\r\n$1\r\na\r\n$2\r\n\r\n\r\n\
            |1\r\n+k\r\n+v\r\n>4\r\n$8\r\npmessage\r\n$1\r\n*\r\n$1\r\nb\r\n$0\r\n\r\n\
            *2\r\n$4\r\npong\r\n$0\r\n\r\n+PONG\r\n>2\r\n$10\r\ninvalidate\r\n_\r\n-NOPERM no\r\n";
        for piece in 1..input.len() {
            use Frame::*;
            let frames = read(input, piece).unwrap().frames;
            let [Joined(a), Message(first), Message(second), Reply, Reply, Unrelated, Error(text)] =
                &frames[..]
            else {
                panic!("{frames:?}");
            };
            assert_eq!((a.name(), first.payload()), (&b"a"[..], &b"\r\n"[..]));
            assert_eq!((second.pattern(), &text[..]), (Some(&b"*"[..]), "NOPERM no"));
        }
    }

    #[test]
    fn gives_back_the_room_that_a_large_message_took() {
        let payload = "x".repeat(3 << 20);
        let input = format!(">3\r\n+message\r\n+a\r\n${}\r\n{payload}\r\n", payload.len());
        let reader = read(input.as_bytes(), usize::MAX).unwrap();
        assert!(matches!(&reader.frames[..], [Frame::Message(m)] if m.payload().len() == 3 << 20));
        assert!(reader.buffer.capacity() <= 2 * READ_SIZE);
    }

    #[test]
    fn keeps_to_the_limit_on_a_payload_however_it_is_cut() {
        for (len, fits) in [(100, true), (101, false)] {
            let input = format!(">3\r\n$7\r\nmessage\r\n$1\r\na\r\n${len}\r\n{:len$}\r\n", "");
            for piece in [1, usize::MAX] {
                assert_eq!(read_within(100, input.as_bytes(), piece).is_ok(), fits);
            }
        }
    }

    #[test]
    fn refuses_what_is_malformed() {
        for input in [&b"?\r\n"[..], b">2\r\n+message\r\n+a\r\n", b">3\r\n+message\r\n*0\r\n+a\r\n"]
        {
            assert_eq!(read(input, 64).err().unwrap().kind(), ErrorKind::Protocol);
        }
    }
}
