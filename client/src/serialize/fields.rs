//! Structs as hashes and stream entries.

use std::collections::HashMap;

use respire_resp::{Arg, Command, DecodeError, FromReply, Pairs, Reply};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::write_fields::Absent;
use super::{read_fields, write_fields};
use crate::spec::Spec;
use crate::{Call, Client};

const EVAL: Spec = Spec::write("EVAL").counted_keys(2).script();

/// ARGV is a count, that many names to remove, and then the pairs to write. Writing comes first,
/// so the hash is never empty and keeps its expiry. `unpack` takes only a few thousand values.
const WRITE_AND_REMOVE: &str = "\
local function apply(command, first, last)
  for i = first, last, 1000 do
    redis.call(command, KEYS[1], unpack(ARGV, i, math.min(i + 999, last)))
  end
end
apply('HSET', ARGV[1] + 2, #ARGV)
apply('HDEL', 2, ARGV[1] + 1)";

/// A struct or a map as the fields of a hash or a stream entry. It is a list of
/// [`Pairs`] and a reply type.
///
/// | In Rust | In the field |
/// |---|---|
/// | a string, a number, a `char`, `serde_bytes` | itself |
/// | a `bool` | `true` or `false`; `1` and `0` are read too |
/// | a variant without data | its name |
/// | a newtype, `Some` | what is inside |
/// | `None` | no field |
/// | anything else | JSON |
///
/// A field does not record its type. So a type that can hold anything, such as
/// `serde_json::Value` or an untagged enum, reads the text `7` as a number even if it was written
/// as a string, and reads only strings when it is inside a flattened struct. Store a value that
/// has such fields as [`Json`](crate::Json).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields<T>(pub T);

impl<T: Serialize> Pairs for Fields<T> {
    fn write_pairs(self, command: &mut Command) {
        write_fields::write(command, &self.0);
    }
}

impl<T: DeserializeOwned> FromReply for Fields<T> {
    fn from_reply(reply: Reply<'_, '_>) -> Result<Self, DecodeError> {
        read_fields::read(read_fields::list(reply)?).map(Self)
    }
}

impl<'a, O> Call<'a, HashMap<String, String>, O> {
    /// Reads a hash as a struct, by the rules of [`Fields`]. A missing key is `None`.
    pub fn fields<T: DeserializeOwned>(self) -> Call<'a, Option<T>, O> {
        self.decode_with(|reply| {
            let fields = read_fields::list(reply)?;
            (!fields.is_empty()).then(|| read_fields::read(fields)).transpose()
        })
    }
}

impl Client {
    /// Writes a struct to a hash by the rules of [`Fields`], and in the same atomic step removes
    /// the fields that are `None` or skipped. Other fields, and the key's expiry, stay.
    ///
    /// ```no_run
    /// #[derive(serde::Serialize, serde::Deserialize)]
    /// struct User { name: String, age: u8, city: Option<String> }
    ///
    /// # async fn example(redis: respire::Client, user: User) -> respire::Result<()> {
    /// redis.hset_fields("user:1", &user).await?;
    /// let user: Option<User> = redis.hgetall("user:1").fields().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// It sends `HSET`, or `EVAL` if there is something to remove. A struct with
    /// `#[serde(flatten)]` is refused, since serde does not say which of its fields are gone;
    /// `hset(key, Fields(&value))` writes one and removes nothing.
    pub fn hset_fields<T: Serialize + ?Sized>(&self, key: impl Arg, value: &T) -> Call<'_, ()> {
        let mut absent = Absent::default();
        let hset = self.hset(key, Noting(value, &mut absent)).decode();
        self.also_remove(hset, &absent)
    }

    #[inline]
    fn also_remove<'a>(&'a self, hset: Call<'a, ()>, absent: &Absent) -> Call<'a, ()> {
        let command = &hset.flight.request.command;
        if absent.names.is_empty() || command.failure().is_some() {
            return hset;
        }
        self.call(&EVAL, |c| {
            c.arg(WRITE_AND_REMOVE).arg(1).args(command.get(1));
            c.arg(absent.names.len()).args(&absent.names).args(command.iter().skip(2))
        })
    }
}

/// A value's fields, and where to note those that it lacks.
struct Noting<'a, T: ?Sized>(&'a T, &'a mut Absent);

impl<T: Serialize + ?Sized> Pairs for Noting<'_, T> {
    fn write_pairs(self, command: &mut Command) {
        *self.1 = write_fields::write(command, self.0);
        if self.1.incomplete {
            command.fail(
                "serde does not say which fields a struct with `flatten` lacks, so they cannot be \
                 removed; use `hset(key, Fields(&value))`, in a `multi` after `del` to \
                 replace the hash",
            );
        }
    }
}
