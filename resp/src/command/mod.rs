//! Commands, encoded once as their arguments are added.

mod arg;
mod arguments;
mod body;
mod lists;

use std::fmt;

use bytes::{BufMut, Bytes};
use smallvec::SmallVec;

pub use self::arg::Arg;
pub use self::arguments::Arguments;
use self::body::{Body, LARGE};
pub use self::lists::{Args, Pair, Pairs};
use crate::encoder::put_header;

/// A command and its arguments, ready to be written.
///
/// Up to about 160 encoded bytes need no heap. An owned or `Bytes` argument of 16 KiB or more is
/// held without being copied. `Debug` shows no argument, since any of them may be a secret.
///
/// ```
/// let mut command = respire_resp::Command::new("INCRBY");
/// command.arg("hits").arg(10);
///
/// let mut out = Vec::new();
/// command.encode(&mut out);
/// assert_eq!(out, b"*3\r\n$6\r\nINCRBY\r\n$4\r\nhits\r\n$2\r\n10\r\n");
/// ```
#[derive(Clone)]
pub struct Command {
    len: usize,
    body: Body,
}

impl Command {
    /// Starts a command. `name` is one word: a subcommand is an argument.
    #[inline(always)]
    pub fn new(name: impl Arg) -> Self {
        let mut command = Self::empty();
        command.arg(name);
        command
    }

    /// Starts a command that has no name yet.
    #[inline]
    pub const fn empty() -> Self {
        Self { len: 0, body: Body::new() }
    }

    /// Appends one argument.
    #[inline(always)]
    pub fn arg(&mut self, arg: impl Arg) -> &mut Self {
        arg.write_owned(self);
        self
    }

    /// Appends each item as an argument.
    #[inline]
    pub fn args(&mut self, args: impl Args) -> &mut Self {
        args.write_args(self);
        self
    }

    /// Appends each key and then its value.
    #[inline]
    pub fn pairs<S>(&mut self, pairs: impl Pairs<S>) -> &mut Self {
        pairs.write_pairs(self);
        self
    }

    /// Appends a copy of `bytes` as one argument.
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        self.len += 1;
        self.body.push(bytes);
    }

    /// Appends `bytes` as one argument, by reference if it is large.
    #[inline]
    pub fn push_shared(&mut self, bytes: Bytes) {
        if bytes.len() < LARGE {
            return self.push(&bytes);
        }
        self.len += 1;
        self.body.spill(0).share(bytes);
    }

    /// Puts `arg` before argument `index`, where 0 is the name. Past the end, it appends.
    pub fn insert(&mut self, index: usize, arg: impl Arg) -> &mut Self {
        self.splice(index, 0, arg)
    }

    /// Puts `arg` in place of argument `index`, where 0 is the name. Past the end, it appends.
    pub fn replace(&mut self, index: usize, arg: impl Arg) -> &mut Self {
        self.splice(index, 1, arg)
    }

    /// Puts `prefix` at the start of argument `index`, if there is one.
    #[inline]
    pub fn prepend(&mut self, index: usize, prefix: &[u8]) {
        if index < self.len && !self.body.prepend_in_place(index, prefix) {
            self.prepend_where(prefix, |other| other == index);
        }
    }

    /// Puts `prefix` at the start of each argument whose index is `wanted`.
    pub fn prepend_where(&mut self, prefix: &[u8], wanted: impl Fn(usize) -> bool) {
        let old = std::mem::take(self);
        if let Some(reason) = old.failure() {
            self.fail(reason);
        }
        let (mut arguments, mut joined) = (old.iter(), SmallVec::<[u8; 128]>::from_slice(prefix));
        for index in 0..old.len {
            if !wanted(index) {
                arguments.copy_to(self, 1);
            } else if let Some(argument) = arguments.next() {
                joined.truncate(prefix.len());
                joined.extend_from_slice(argument);
                self.push(&joined);
            }
        }
    }

    fn splice(&mut self, index: usize, removed: usize, arg: impl Arg) -> &mut Self {
        if index >= self.len {
            return self.arg(arg);
        }
        let old = std::mem::take(self);
        if let Some(reason) = old.failure() {
            self.fail(reason);
        }
        let mut arguments = old.iter();
        arguments.copy_to(self, index);
        self.arg(arg);
        arguments.by_ref().take(removed).for_each(drop);
        arguments.copy_to(self, usize::MAX);
        self
    }

    /// The number of arguments, with the name.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether even the name is missing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The name and then each argument.
    #[inline]
    pub fn iter(&self) -> Arguments<'_> {
        let (encoded, shared) = self.body.parts();
        Arguments::new(encoded, shared, self.len)
    }

    /// Argument `index`, where 0 is the name. It takes time in proportion to `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        self.iter().nth(index)
    }

    /// Records that an argument could not be made, so that the command must not be sent.
    /// The first reason is kept.
    #[cold]
    pub fn fail(&mut self, reason: impl Into<String>) {
        self.body.spill(0).failure.get_or_insert_with(|| reason.into());
    }

    /// The reason that was given to [`fail`](Self::fail).
    #[inline]
    pub fn failure(&self) -> Option<&str> {
        self.body.failure()
    }

    /// The number of bytes that [`encode`](Self::encode) writes.
    #[inline]
    pub fn encoded_len(&self) -> usize {
        let (encoded, shared) = self.body.parts();
        let digits = if self.len < 10 { 1 } else { self.len.ilog10() as usize + 1 };
        let by_reference: usize = shared.iter().map(|shared| shared.bytes.len()).sum();
        "*\r\n".len() + digits + encoded.len() + by_reference
    }

    /// The name and arguments as they are encoded, without the header that counts them. Equal bytes
    /// mean equal commands. `None` if an argument failed or is held by reference.
    #[inline]
    pub fn encoded_words(&self) -> Option<&[u8]> {
        let (encoded, shared) = self.body.parts();
        (shared.is_empty() && self.failure().is_none()).then_some(encoded)
    }

    /// Appends the whole command to `out`.
    #[inline]
    pub fn encode(&self, out: &mut impl BufMut) {
        self.write(out, |out, bytes| out.put_slice(bytes));
    }

    /// Appends the command to `out`, except for the arguments that are held by reference:
    /// `shared(out.len(), bytes)` is called where each of those belongs.
    #[inline(always)]
    pub fn encode_split(&self, out: &mut Vec<u8>, mut shared: impl FnMut(usize, &Bytes)) {
        self.write(out, |out, bytes| shared(out.len(), bytes));
    }

    #[inline(always)]
    fn write<B: BufMut>(&self, out: &mut B, mut put_shared: impl FnMut(&mut B, &Bytes)) {
        let (encoded, shared) = self.body.parts();
        put_header(out, b'*', self.len);
        let mut written = 0;
        for shared in shared {
            out.put_slice(&encoded[written..shared.offset]);
            put_shared(out, &shared.bytes);
            written = shared.offset;
        }
        out.put_slice(&encoded[written..]);
    }
}

impl Default for Command {
    fn default() -> Self {
        Self::empty()
    }
}

impl PartialEq for Command {
    fn eq(&self, other: &Self) -> bool {
        self.failure() == other.failure() && self.iter().eq(other)
    }
}

impl Eq for Command {}

impl<'a> IntoIterator for &'a Command {
    type Item = &'a [u8];
    type IntoIter = Arguments<'a>;

    #[inline]
    fn into_iter(self) -> Arguments<'a> {
        self.iter()
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Only the first word, in case a whole line such as "AUTH secret" was given as the name.
        let name = self.get(0).and_then(|name| name.split(u8::is_ascii_whitespace).next());
        f.debug_struct("Command")
            .field("name", &String::from_utf8_lossy(name.unwrap_or_default()))
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
