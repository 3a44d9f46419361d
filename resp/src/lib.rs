//! A zero-copy RESP2 and RESP3 codec.

#![forbid(unsafe_code)]

mod command;
mod encoder;
mod flatten;
mod lexer;
mod limits;
mod number;
mod protocol_error;
mod reply;
mod scanner;
mod token;
mod value;

pub use command::{Arg, Args, Arguments, Command, Pair, Pairs};
pub use encoder::{Encoder, Protocol};
pub use flatten::flatten;
pub use limits::Limits;
pub use protocol_error::ProtocolError;
pub use reply::{DecodeError, DecodeFn, FromReply, Items, Reply, decode, decode_bulk, decode_with};
pub use scanner::{Extent, Scanner};
pub use token::Token;
pub use value::Value;
