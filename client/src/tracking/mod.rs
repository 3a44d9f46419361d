//! Client-side caching.

use crate::request::Request;

/// Those who cache what this client reads.
#[derive(Default)]
pub(crate) struct Trackers {}

impl Trackers {
    /// Hears of a request that is not read-only, once it has been answered or has failed.
    #[inline]
    pub(crate) fn wrote(&self, _request: &Request) {}
}
