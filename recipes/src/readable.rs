//! Checking a value before it is stored.

use respire::resp::decode_bulk;
use respire::{Arg, Error, ErrorKind, FromReply, OneArg, Result};

/// The bytes of `value`, if they read back as a `T`. Stored unchecked, one that does not would
/// fail every read that meets it.
pub(crate) fn readable_as<T: FromReply>(what: &'static str, value: impl Arg) -> Result<Vec<u8>> {
    let bytes = OneArg::new(what, value).bytes()?.to_vec();
    decode_bulk::<T>(&bytes).map_err(|cause| {
        Error::new(ErrorKind::Usage, format!("the {what} cannot be used: {cause}"))
    })?;
    Ok(bytes)
}
