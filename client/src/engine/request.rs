//! A command with its facts and its caller's options: all of a call but the reply type.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use respire_resp::Command;

use crate::spec::prefix::{KeyPrefix, NamesInReply};
use crate::spec::{Session, Since, Spec, key_slot};
use crate::{Address, Error, ErrorKind, ReadFrom, Result};

/// No more of an unknown command's name than this is shown: it may be a whole line by mistake.
const LONGEST_NAME: usize = 40;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) command: Command,
    spec: &'static Spec,
    pub(crate) options: Options,
    /// The oldest servers that have the options in use.
    pub(crate) needs: Since,
    /// If it fails, its sender tries another way, and the caller never sees the error.
    pub(crate) tentative: bool,
    /// The user wrote the command word by word.
    pub(crate) raw: bool,
    /// The handle's key prefix is in the command by now.
    pub(crate) prefixed: bool,
    /// Its sender takes the key prefix off the reply's names, which saves a copy of the reply.
    pub(crate) strips_prefix_itself: bool,
    rare: Option<Box<Rare>>,
}

/// What a caller may set on a call or on a batch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    pub(crate) timeout: Option<Duration>,
    /// The caller says that running it twice does no harm.
    pub(crate) idempotent: bool,
    pub(crate) read_from: Option<ReadFrom>,
}

/// How the requests that are sent together relate to each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Single,
    Pipeline,
    Transaction,
    /// The one request that gets a lease or a watch its connection.
    OpenLease,
}

/// A call or a batch, apart from its requests.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    pub(crate) shape: Shape,
    pub(crate) options: Options,
}

impl Job {
    pub(crate) const SINGLE: Self = Self::new(Shape::Single);

    pub(crate) const fn new(shape: Shape) -> Self {
        Self { shape, options: Options { timeout: None, idempotent: false, read_from: None } }
    }
}

/// Where a part of a command goes, when its keys do not say.
#[derive(Clone)]
pub(crate) enum Target {
    /// Whichever primary owns the slot.
    Slot(u16),
    Node(Address),
}

/// What few requests have, kept out of line so that the others are cheap to move.
#[derive(Clone, Default)]
struct Rare {
    /// The facts that the server gave about a command that we do not know.
    learned: Option<Arc<Spec>>,
    /// The reply, where it is known without asking.
    local_reply: Option<&'static [u8]>,
    /// The source of the script that this EVALSHA names.
    source: Option<Bytes>,
    /// See `Script::resend_if_refused`.
    trusted: bool,
    target: Option<Target>,
}

impl Request {
    #[inline]
    pub(crate) fn new(spec: &'static Spec, command: Command) -> Self {
        let options = Options::default();
        Self {
            command,
            spec,
            options,
            needs: Since::ALWAYS,
            tentative: false,
            raw: false,
            prefixed: false,
            strips_prefix_itself: false,
            rare: None,
        }
    }

    /// Has no command to send, and only gets a lease its connection.
    pub(super) fn connection_only() -> Self {
        const LEASE: Spec = Spec::read("lease");
        Self::new(&LEASE, Command::empty())
    }

    #[inline]
    pub(crate) fn spec(&self) -> &Spec {
        self.rare.as_ref().and_then(|rare| rare.learned.as_deref()).unwrap_or(self.spec)
    }

    /// Looks up a raw command in the table of known ones. Returns whether its facts are known.
    #[inline]
    pub(crate) fn resolve(&mut self) -> bool {
        let Session::Unresolved(table) = self.spec().session else { return true };
        let Some(spec) = table.find(&self.command) else { return false };
        if let Some(check) = spec.check {
            check(&mut self.command);
        }
        self.spec = spec;
        true
    }

    /// Its own facts or, if it is a raw command that is yet to be looked up, those of `command`.
    pub(crate) fn facts_of(&self, command: &Command) -> Option<&'static Spec> {
        match self.spec.session {
            Session::Unresolved(table) => table.find(command),
            _ => Some(self.spec),
        }
    }

    pub(crate) fn learn(&mut self, spec: Arc<Spec>) {
        self.rare.get_or_insert_default().learned = Some(spec);
    }

    #[inline]
    pub(crate) fn local_reply(&self) -> Option<&'static [u8]> {
        self.rare.as_ref()?.local_reply
    }

    pub(crate) fn set_local_reply(&mut self, reply: &'static [u8]) {
        self.rare.get_or_insert_default().local_reply = Some(reply);
    }

    /// Adds the prefix unless that has been done, or fails the command with the reason.
    #[inline]
    pub(crate) fn add_prefix(&mut self, prefix: &KeyPrefix) {
        if std::mem::replace(&mut self.prefixed, true) {
            return;
        }
        let spec = self.rare.as_ref().and_then(|rare| rare.learned.as_deref()).unwrap_or(self.spec);
        if let Err(reason) = prefix.apply(spec, &mut self.command, self.raw) {
            self.command.fail(reason);
        }
    }

    /// Where its reply has names that start with the key prefix.
    #[inline(always)]
    pub(super) fn prefixed_names(&self) -> Option<NamesInReply> {
        (self.prefixed && !self.strips_prefix_itself).then(|| NamesInReply::of(self.spec()))?
    }

    pub(crate) fn target(&self) -> Option<&Target> {
        self.rare.as_ref()?.target.as_ref()
    }

    pub(crate) fn aimed_at(&self, target: Target) -> Self {
        let mut aimed = self.clone();
        aimed.rare.get_or_insert_default().target = Some(target);
        aimed
    }

    /// The same facts and options, for another command.
    pub(crate) fn with_command(&self, command: Command) -> Self {
        Self { command, rare: self.rare.clone(), ..*self }
    }

    /// Where it may be read from.
    #[inline(always)]
    pub(crate) fn read_from(&self, default: ReadFrom) -> ReadFrom {
        let wanted = self.options.read_from.unwrap_or(default);
        if wanted != ReadFrom::Primary && self.suits_replica() { wanted } else { ReadFrom::Primary }
    }

    /// A command without keys asks about the server, not the data.
    fn suits_replica(&self) -> bool {
        let spec = self.spec();
        spec.read_only && !spec.cursor && self.is_plain() && self.keys().next().is_some()
    }

    pub(crate) fn set_source(&mut self, source: Bytes, trusted: bool) {
        let rare = self.rare.get_or_insert_default();
        (rare.source, rare.trusted) = (Some(source), trusted);
    }

    pub(super) fn is_trusted(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.trusted)
    }

    /// Whether it runs a script by its hash, which the server may not know.
    pub(crate) fn names_a_hash(&self) -> bool {
        let name = self.command.get(0).and_then(|name| name.get(..7));
        name.is_some_and(|name| name.eq_ignore_ascii_case(b"EVALSHA"))
    }

    /// Turns an EVALSHA into the EVAL of its script. Returns false if there is no source to send.
    #[inline]
    pub(crate) fn send_source(&mut self) -> bool {
        let Some(source) = self.rare.as_mut().and_then(|rare| rare.source.take()) else {
            return false;
        };
        let name = if self.spec.read_only { "EVAL_RO" } else { "EVAL" };
        self.command.replace(0, name).replace(1, source);
        true
    }

    /// Whether it can go straight onto a shared link.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.spec().session, Session::Stateless)
            && self.block_time().is_none()
            && self.local_reply().is_none()
            && self.command.failure().is_none()
    }

    #[inline]
    pub(crate) fn block_time(&self) -> Option<Duration> {
        self.spec().block.time(&self.command)
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.spec().keys.of(&self.command)
    }

    /// The command's name, for messages. It never includes an argument.
    #[inline]
    pub(crate) fn name(&self) -> Cow<'static, str> {
        match self.spec().full_name {
            "" => self.written_name().into(),
            name => name.into(),
        }
    }

    fn written_name(&self) -> String {
        let name = String::from_utf8_lossy(self.command.get(0).unwrap_or_default());
        let word = name.split_whitespace().next().unwrap_or("an empty command");
        word.chars().take(LONGEST_NAME).collect::<String>().to_uppercase()
    }
}

/// Shows no argument, since any may be a secret.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

impl Default for Request {
    fn default() -> Self {
        Self::new(&Spec::UNKNOWN, Command::empty())
    }
}

/// The one Cluster slot of all `keys`, if there are any; else two keys that are in different ones.
#[inline]
pub(crate) fn only_slot<'k>(
    mut keys: impl Iterator<Item = &'k [u8]>,
) -> Result<Option<u16>, [&'k [u8]; 2]> {
    let Some(first) = keys.next() else { return Ok(None) };
    let slot = key_slot(first);
    keys.find(|key| key_slot(key) != slot).map_or(Ok(Some(slot)), |other| Err([first, other]))
}

/// Like `only_slot`, with an error for the user.
pub(crate) fn common_slot<'k>(keys: impl Iterator<Item = &'k [u8]>) -> Result<Option<u16>> {
    only_slot(keys).map_err(across_slots)
}

#[cold]
fn across_slots([first, other]: [&[u8]; 2]) -> Error {
    let message = format!(
        "the keys {:?} and {:?} are in different Cluster slots; give keys that are used together \
         one hash tag, as in {{user:1}}:name and {{user:1}}:mail",
        String::from_utf8_lossy(first),
        String::from_utf8_lossy(other),
    );
    Error::new(ErrorKind::Usage, message)
}
