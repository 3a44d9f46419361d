//! Each client at its best honest set-up, behind one interface with the same result types.
//!
//! An error is a panic: a round in which a call failed is worth nothing.

mod fred;
mod redis_rs;
mod respire;
mod rustis;

use std::collections::HashMap;

use bytes::Bytes;

pub use self::fred::Fred;
pub use self::redis_rs::{Deadpool, RedisRs, RedisRsCached, RedisRsCluster};
pub use self::respire::{Respire, RespireLease, RespireNear};
pub use self::rustis::Rustis;
use crate::data::Entry;
use crate::target::Target;

/// The channel that messages are published to.
pub const CHANNEL: &str = "news";

/// Something that can read a key. Clones share their connections.
pub trait Reader: Clone + Send + Sync + 'static {
    /// `None` if this client cannot work with the target.
    fn connect(target: &Target) -> impl Future<Output = Option<Self>>;
    /// GET.
    fn get(&mut self, key: &'static str) -> impl Future<Output = Option<String>> + Send;
}

/// A whole client.
pub trait Contestant: Reader {
    /// SET.
    fn set(&mut self, key: &'static str, value: &'static str) -> impl Future<Output = ()> + Send;
    /// INCR.
    fn incr(&mut self, key: &'static str) -> impl Future<Output = i64> + Send;
    /// A pipeline of GETs.
    fn pipeline(
        &mut self,
        entries: &'static [Entry],
    ) -> impl Future<Output = Vec<Option<String>>> + Send;
    /// The whole of `list`.
    fn lrange(&mut self) -> impl Future<Output = Vec<String>> + Send;
    /// The whole of `hash`.
    fn hgetall(&mut self) -> impl Future<Output = HashMap<String, String>> + Send;
    /// The whole of `scores`, with scores.
    fn zrange(&mut self) -> impl Future<Output = Vec<(String, f64)>> + Send;
    /// The whole of `stream`: each id, with its fields and values in turn.
    fn xrange(&mut self) -> impl Future<Output = Vec<(String, Vec<String>)>> + Send;
    /// Writes `blob`.
    fn set_blob(&mut self, value: Bytes) -> impl Future<Output = ()> + Send;
    /// Reads `blob`.
    fn get_blob(&mut self) -> impl Future<Output = Bytes> + Send;
    /// Subscribes to [`CHANNEL`], and shows each payload to `see` until it returns false.
    fn listen(
        self,
        url: String,
        see: impl FnMut(&[u8]) -> bool + Send,
    ) -> impl Future<Output = ()> + Send;
}
