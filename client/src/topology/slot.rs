//! The Cluster slot of a key.

use crc::{CRC_16_XMODEM, Crc};

pub(crate) const SLOTS: usize = 16384;

static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);

/// The Cluster slot that holds `key`. Keys with the same `{hash tag}` share a slot.
///
/// ```
/// assert_eq!(respire::key_slot("123456789"), 12739);
/// assert_eq!(respire::key_slot("{user:1}:name"), respire::key_slot("{user:1}:mail"));
/// ```
pub fn key_slot(key: impl AsRef<[u8]>) -> u16 {
    let key = key.as_ref();
    CRC.checksum(hash_tag(key).unwrap_or(key)) % SLOTS as u16
}

pub(crate) fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[key.iter().position(|byte| *byte == b'{')? + 1..];
    Some(&rest[..rest.iter().position(|byte| *byte == b'}')?]).filter(|tag| !tag.is_empty())
}
