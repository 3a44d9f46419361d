//! Building keys from text that users choose.

use std::fmt::{self, Write};

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use respire_resp::{Arg, Command};
use sha2::{Digest, Sha256};

use crate::OneArg;
use crate::spec::hash_tag;

/// A longer part is replaced by its hash.
const LONGEST_PART: usize = 128;

/// What separates parts, marks a tag or a hash, or means something in a pattern.
const RESERVED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'%')
    .add(b':')
    .add(b'#')
    .add(b'{')
    .add(b'}')
    .add(b'*')
    .add(b'?')
    .add(b'[')
    .add(b']')
    .add(b'\\');

/// A key made of a prefix, a version and parts. Whatever a part holds, it cannot collide with
/// another, pass for two, or bring a hash tag.
///
/// ```
/// use respire::Key;
///
/// let posts = Key::new("blog").version(2).part("post");
/// assert_eq!(posts.part(7).as_str(), "blog:v2:post:7");
/// assert_eq!(posts.part("7:{admin}").as_str(), "blog:v2:post:7%3A%7Badmin%7D");
/// assert_eq!(posts.tag(7).part("views").as_str(), "blog:v2:post:{7}:views");
/// ```
///
/// In a part, control characters, bytes beyond ASCII and `` %:#{}*?[]\ `` and space are
/// percent-encoded. An empty part is `%`, and one of more than 128 bytes is `#` and its SHA-256 in
/// hexadecimal. This layout will not change.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    text: String,
    /// Why a part could not be made. Any command that is given the key fails with it.
    failure: Option<Box<str>>,
}

impl Key {
    /// Starts with a prefix of the program's own, which may hold colons and a `{hash tag}`.
    pub fn new(prefix: impl AsRef<str>) -> Self {
        let prefix = prefix.as_ref();
        // A stray brace would pair with one of a later tag.
        let text = match hash_tag(prefix.as_bytes()) {
            Some(_) => prefix.to_owned(),
            None => prefix.replace('{', "%7B").replace('}', "%7D"),
        };
        Self { text, failure: None }
    }

    /// Adds `:v` and a number, to be raised when what is stored changes its meaning.
    #[must_use]
    pub fn version(&self, version: u32) -> Self {
        Self { text: format!("{self}:v{version}"), failure: self.failure.clone() }
    }

    /// Adds a part, such as an id.
    #[must_use]
    pub fn part(&self, part: impl Arg) -> Self {
        self.with(":", &OneArg::new("key", part), "")
    }

    /// Adds a part as a hash tag, so that all keys built on the result share a Cluster slot.
    #[must_use]
    pub fn tag(&self, part: impl Arg) -> Self {
        self.with(":{", &OneArg::new("key", part), "}")
    }

    /// The key as text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    fn with(&self, open: &str, part: &OneArg, close: &str) -> Self {
        let part = part.bytes();
        let failure = self.failure.clone().or_else(|| Some(part.as_ref().err()?.message().into()));
        let part = part.unwrap_or_default();
        let mut key = String::with_capacity(self.text.len() + part.len().min(LONGEST_PART) + 3);
        key.push_str(&self.text);
        key.push_str(open);
        match part.len() {
            0 => key.push('%'),
            1..=LONGEST_PART => match str::from_utf8(part) {
                // Ids and digests, for which the encoder takes several times as long.
                Ok(text) if is_alphanumeric(part) => key.push_str(text),
                _ => key.extend(percent_encode(part, RESERVED)),
            },
            _ => {
                let _ = write!(key, "#{:x}", Sha256::digest(part));
            }
        }
        key.push_str(close);
        Self { text: key, failure }
    }
}

/// Without an early exit, so that the compiler tests many bytes at a time.
fn is_alphanumeric(bytes: &[u8]) -> bool {
    bytes.iter().fold(true, |all, byte| all & byte.is_ascii_alphanumeric())
}

impl Arg for Key {
    fn write_arg(&self, command: &mut Command) {
        if let Some(reason) = &self.failure {
            command.fail(&**reason);
        }
        command.push(self.text.as_bytes());
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::key_slot;

    #[test]
    fn a_part_is_hashed_from_129_bytes_on() {
        let key = |len| Key::new("p").part("a".repeat(len)).text;
        assert_eq!(key(128), format!("p:{}", "a".repeat(128)));
        assert_eq!(key(129), "p:#c12cb024a2e5551cca0e08fce8f1c5e314555cc3fef6329ee994a3db752166ae");
    }

    #[test]
    fn a_part_that_cannot_be_made_fails_the_command() {
        struct Broken;
        impl Arg for Broken {
            fn write_arg(&self, command: &mut Command) {
                command.fail("broken");
            }
        }
        assert!(Command::new(Key::new("p").part(Broken).part("more")).failure().is_some());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn different_parts_give_different_keys(
            a in prop::collection::vec("[a:%3A{}#]{0,3}", 0..3),
            b in prop::collection::vec("[a:%3A{}#]{0,3}", 0..3),
        ) {
            let key = |parts: &[String]| parts.iter().fold(Key::new("p"), |key, part| key.part(part));
            prop_assert_eq!(key(&a) == key(&b), a == b);
            prop_assert_eq!(hash_tag(key(&a).text.as_bytes()).is_some(), false);
        }

        #[test]
        fn keys_on_one_tag_share_a_slot(prefix in "[a{}]{0,4}", id in "[a{}]{0,3}", part in "[a{}]{0,3}") {
            let tagged = Key::new(prefix).tag(id);
            prop_assert_eq!(key_slot(tagged.part(part)), key_slot(tagged));
        }
    }
}
