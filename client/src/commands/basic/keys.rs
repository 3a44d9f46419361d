//! Keys of any type.

use std::time::Duration;

use respire_resp::{Arg, Args};

use crate::commands::time::Lifetime;
use crate::spec::{Merge, Spec, Spread};
use crate::{Call, Client};

const DEL: Spec = Spec::write("DEL").keys(1, -1).spread(Spread::Split(Merge::Sum));
const PEXPIRE: Spec = Spec::write("PEXPIRE").key();

pub(super) const SPECS: &[Spec] = &[DEL, PEXPIRE];

impl Client {
    /// Deletes keys, and counts them; on a cluster, atomically for each slot. [`DEL`](https://redis.io/commands/del), Redis 1.0.
    pub fn del(&self, keys: impl Args) -> Call<'_, u64> {
        self.call(&DEL, |c| c.args(keys)).when_empty(1, b":0\r\n")
    }

    /// Gives a key a time to live, and says whether it exists. [`PEXPIRE`](https://redis.io/commands/pexpire), Redis 2.6.
    pub fn expire(&self, key: impl Arg, ttl: Duration) -> Call<'_, bool> {
        self.call(&PEXPIRE, |c| c.arg(key).arg(Lifetime(ttl)))
    }
}
