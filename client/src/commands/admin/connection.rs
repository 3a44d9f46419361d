//! Connections.

use crate::spec::{Session, Spec};
use crate::{Call, Client};

const PING: Spec = Spec::read("PING");
const SELECT: Spec = Spec::write("SELECT").session(Session::Changes("the database in the URL"));
const RESET: Spec = Spec::write("RESET").session(Session::Changes("a new client"));
const MONITOR: Spec = Spec::write("MONITOR").session(Session::Breaks("`monitor`"));

pub(super) const SPECS: &[Spec] = &[PING, SELECT, RESET, MONITOR];

impl Client {
    /// Checks that the server answers. [`PING`](https://redis.io/commands/ping), Redis 1.0.
    pub fn ping(&self) -> Call<'_, ()> {
        self.call(&PING, |c| c)
    }
}
