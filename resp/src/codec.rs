//! Codecs for `tokio_util::codec::Framed`.

use std::borrow::Borrow;
use std::io;

use bytes::BytesMut;
use tokio_util::codec;

use crate::{Command, CommandReader, Decoder, Encoder, Limits, Protocol, Value};

/// A client's side of a connection: it writes [`Command`]s and reads [`Value`]s.
///
/// Bad input is an `InvalidData` error that wraps a [`ProtocolError`](crate::ProtocolError).
/// A command that is empty or has [failed](Command::fail) is `InvalidInput`, and is not written.
#[derive(Clone, Debug, Default)]
pub struct ClientCodec(Decoder);

impl ClientCodec {
    /// Makes a codec that refuses replies beyond `limits`.
    pub fn new(limits: Limits) -> Self {
        Self(Decoder::new(limits))
    }
}

impl codec::Decoder for ClientCodec {
    type Item = Value;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Value>> {
        Ok(self.0.value(buffer)?)
    }
}

impl<C: Borrow<Command>> codec::Encoder<C> for ClientCodec {
    type Error = io::Error;

    fn encode(&mut self, command: C, out: &mut BytesMut) -> io::Result<()> {
        let command = command.borrow();
        // A server never answers an empty command, which would put every later reply out of step.
        if let Some(reason) = command.failure().or(command.is_empty().then_some("empty command")) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        out.reserve(command.encoded_len());
        command.encode(out);
        Ok(())
    }
}

/// A server's side of a connection: it reads [`Command`]s and writes [`Value`]s.
///
/// Bad input is an `InvalidData` error that wraps a [`ProtocolError`](crate::ProtocolError).
#[derive(Clone, Debug)]
pub struct ServerCodec {
    reader: CommandReader,
    protocol: Protocol,
}

impl ServerCodec {
    /// Makes a codec that refuses commands beyond `limits`, and writes RESP2.
    pub fn new(limits: Limits) -> Self {
        Self { reader: CommandReader::new(limits), protocol: Protocol::Resp2 }
    }

    /// Changes the protocol of later replies, as `HELLO` asks.
    pub fn set_protocol(&mut self, protocol: Protocol) {
        self.protocol = protocol;
    }
}

impl Default for ServerCodec {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}

impl codec::Decoder for ServerCodec {
    type Item = Command;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Command>> {
        Ok(self.reader.read(buffer)?)
    }
}

impl<V: Borrow<Value>> codec::Encoder<V> for ServerCodec {
    type Error = io::Error;

    fn encode(&mut self, value: V, out: &mut BytesMut) -> io::Result<()> {
        Encoder::new(out, self.protocol).value(value.borrow());
        Ok(())
    }
}
