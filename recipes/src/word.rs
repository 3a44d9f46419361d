//! A caller's name or id, which must be exactly one argument.

use respire::resp::decode_bulk;
use respire::{Arg, Command, Error, ErrorKind, FromReply, Result};

/// What an [`Arg`] wrote. Unless that was one argument, it fails any key or command that it is
/// put in, since whatever stood in for it would be another id.
#[derive(Clone, Debug)]
pub(crate) struct Word {
    what: &'static str,
    written: Command,
}

impl Word {
    pub(crate) fn new(what: &'static str, value: impl Arg) -> Self {
        Self { what, written: Command::new(value) }
    }

    pub(crate) fn bytes(&self) -> Result<&[u8]> {
        match (self.written.failure(), self.written.get(0)) {
            (None, Some(bytes)) if self.written.len() == 1 => Ok(bytes),
            (cause, _) => Err(self.unusable(cause.unwrap_or("it must write exactly one argument"))),
        }
    }

    fn unusable(&self, cause: &str) -> Error {
        Error::new(ErrorKind::Usage, format!("the {} cannot be used: {cause}", self.what))
    }
}

impl Arg for Word {
    fn write_arg(&self, command: &mut Command) {
        let bytes = self.bytes().unwrap_or_else(|error| {
            command.fail(error.message().to_owned());
            &[]
        });
        command.push(bytes);
    }
}

/// The bytes of `value`, if they read back as a `T`. Stored unchecked, one that does not would
/// fail every read that meets it.
pub(crate) fn readable_as<T: FromReply>(what: &'static str, value: impl Arg) -> Result<Vec<u8>> {
    let word = Word::new(what, value);
    let bytes = word.bytes()?;
    decode_bulk::<T>(bytes).map_err(|error| word.unusable(&error.to_string()))?;
    Ok(bytes.to_vec())
}
