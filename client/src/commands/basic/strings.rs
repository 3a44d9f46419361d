//! Strings and counters.

use std::marker::PhantomData;
use std::time::{Duration, SystemTime};

use respire_resp::{Arg, Args, DecodeError, FromReply, Reply};

use crate::commands::time::{Lifetime, UnixMillis};
use crate::commands::{Chosen, Unset};
use crate::spec::{Merge, Spec, Spread};
use crate::{Call, Client};

const DECR: Spec = Spec::write("DECR").key();
const DECRBY: Spec = Spec::write("DECRBY").key();
const GET: Spec = Spec::read("GET").key();
const INCR: Spec = Spec::write("INCR").key();
const INCRBY: Spec = Spec::write("INCRBY").key();
const MGET: Spec = Spec::read("MGET").keys(1, -1).spread(Spread::Split(Merge::Join));
const SET: Spec = Spec::write("SET").key();

pub(super) const SPECS: &[Spec] = &[DECR, DECRBY, GET, INCR, INCRBY, MGET, SET];

impl Client {
    /// Subtracts one, and gives the result. [`DECR`](https://redis.io/commands/decr), Redis 1.0.
    pub fn decr(&self, key: impl Arg) -> Call<'_, i64> {
        self.call(&DECR, |c| c.arg(key))
    }

    /// Subtracts `amount`, and gives the result. [`DECRBY`](https://redis.io/commands/decrby), Redis 1.0.
    pub fn decrby(&self, key: impl Arg, amount: i64) -> Call<'_, i64> {
        self.call(&DECRBY, |c| c.arg(key).arg(amount))
    }

    /// Reads a value. [`GET`](https://redis.io/commands/get), Redis 1.0.
    pub fn get(&self, key: impl Arg) -> Call<'_, Option<String>> {
        self.call(&GET, |c| c.arg(key))
    }

    /// Adds one, and gives the result. [`INCR`](https://redis.io/commands/incr), Redis 1.0.
    pub fn incr(&self, key: impl Arg) -> Call<'_, i64> {
        self.call(&INCR, |c| c.arg(key))
    }

    /// Adds `amount`, and gives the result. [`INCRBY`](https://redis.io/commands/incrby), Redis 1.0.
    pub fn incrby(&self, key: impl Arg, amount: i64) -> Call<'_, i64> {
        self.call(&INCRBY, |c| c.arg(key).arg(amount))
    }

    /// Reads many values; on a cluster, atomically for each slot. [`MGET`](https://redis.io/commands/mget), Redis 1.0.
    pub fn mget(&self, keys: impl Args) -> Call<'_, Vec<Option<String>>> {
        self.call(&MGET, |c| c.args(keys)).when_empty(1, b"*0\r\n")
    }

    /// Writes a value. [`SET`](https://redis.io/commands/set), Redis 1.0.
    pub fn set(&self, key: impl Arg, value: impl Arg) -> Call<'_, (), Set> {
        self.call(&SET, |c| c.arg(key).arg(value))
    }
}

/// The options of [`Client::set`].
#[derive(Debug)]
pub struct Set<Condition = Unset, Expiry = Unset>(PhantomData<(Condition, Expiry)>);

impl<'a, T, Condition> Call<'a, T, Set<Condition, Unset>> {
    /// The key expires after `ttl`.
    pub fn ttl(self, ttl: Duration) -> Call<'a, T, Set<Condition, Chosen>> {
        self.option(|c| c.arg("PX").arg(Lifetime(ttl)))
    }

    /// The key expires at `time`.
    pub fn expire_at(self, time: SystemTime) -> Call<'a, T, Set<Condition, Chosen>> {
        self.option(|c| c.arg("PXAT").arg(UnixMillis(time)))
    }
}

impl<'a, Expiry> Call<'a, (), Set<Unset, Expiry>> {
    /// Only if the key does not exist.
    pub fn nx(self) -> Call<'a, Applied, Set<Chosen, Expiry>> {
        self.option(|c| c.arg("NX")).decode()
    }
}

/// Whether a conditional write took place.
#[must_use = "the write may not have taken place"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Applied(bool);

impl Applied {
    /// Whether the condition held, so that the write took place.
    pub fn applied(self) -> bool {
        self.0
    }
}

impl FromReply for Applied {
    fn from_reply(reply: Reply<'_, '_>) -> Result<Self, DecodeError> {
        Ok(Self(reply.decode::<Option<()>>()?.is_some()))
    }
}
