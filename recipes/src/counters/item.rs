//! An id that is stored now and read back later.

use respire::resp::decode_bulk;
use respire::{Arg, Command, Error, ErrorKind, FromReply, Result};

/// The bytes of `value`, if they read back as a `T`. Stored unchecked, one that does not would
/// fail every read that meets it.
pub(crate) fn readable_as<T: FromReply>(what: &str, value: impl Arg) -> Result<Vec<u8>> {
    let unusable =
        |cause: &str| Error::new(ErrorKind::Usage, format!("the {what} cannot be used: {cause}"));
    let written = Command::new(value);
    match (written.failure(), written.get(0)) {
        (None, Some(bytes)) if written.len() == 1 => match decode_bulk::<T>(bytes) {
            Ok(_) => Ok(bytes.to_vec()),
            Err(error) => Err(unusable(&error.to_string())),
        },
        (failure, _) => Err(unusable(failure.unwrap_or("it must write exactly one argument"))),
    }
}
