//! Lists.

use std::time::Duration;

use respire_resp::{Arg, Args};

use crate::commands::list::NonEmpty;
use crate::commands::time::BlockSeconds;
use crate::spec::{Block, Spec};
use crate::{Call, Client};

const BLPOP: Spec = Spec::write("BLPOP").keys(1, -2).blocks(Block::SecondsLast);
const LRANGE: Spec = Spec::read("LRANGE").key();
const RPUSH: Spec = Spec::write("RPUSH").key();

pub(super) const SPECS: &[Spec] = &[BLPOP, LRANGE, RPUSH];

impl Client {
    /// Takes the first item of the first list that has one, waiting up to `wait`. [`BLPOP`](https://redis.io/commands/blpop), Redis 2.0.
    pub fn blpop(&self, keys: impl Args, wait: Duration) -> Call<'_, Option<(String, String)>> {
        self.call(&BLPOP, |c| c.list(keys).arg(BlockSeconds(wait)))
    }

    /// Reads the items from `start` to `stop`, both included. [`LRANGE`](https://redis.io/commands/lrange), Redis 1.0.
    pub fn lrange(&self, key: impl Arg, start: i64, stop: i64) -> Call<'_, Vec<String>> {
        self.call(&LRANGE, |c| c.arg(key).arg(start).arg(stop))
    }

    /// Appends items, and gives the new length. [`RPUSH`](https://redis.io/commands/rpush), Redis 1.0.
    pub fn rpush(&self, key: impl Arg, items: impl Args) -> Call<'_, u64> {
        self.call(&RPUSH, |c| c.arg(key).list(items))
    }
}
