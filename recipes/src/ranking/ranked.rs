//! A place in a ranking.

/// A member, with its place and its score.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranked<M = String> {
    /// Who or what is ranked.
    pub member: M,
    /// The best is 1. Of equal scores, the member whose bytes sort last comes first.
    pub rank: u64,
    /// The sum of its points, after decay.
    pub score: f64,
}
