//! Random tokens, in hexadecimal.

pub(crate) use base16ct::lower::encode_string as hex;
use respire::{Error, ErrorKind, Result};

/// `N` bytes from the system's generator.
pub(crate) fn random_hex<const N: usize>() -> Result<String> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::new(ErrorKind::Unavailable, format!("the system gave no random bytes: {error}"))
    })?;
    Ok(hex(&bytes))
}
