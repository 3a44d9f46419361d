//! Keys and the five classic types.

mod applied;
mod counters;
mod counts;
mod expiry;
mod getex;
mod hash_expiry;
mod hashes;
mod keys;
mod lcs;
mod lists;
mod sets;
mod sort;
mod sorted_sets;
mod strings;
mod transfer;
mod ttl;
mod writes;
mod zbounds;
mod zcombine;
mod zranges;

use crate::spec::Spec;

pub(super) const FAMILIES: &[&[Spec]] = &[
    counters::SPECS,
    expiry::SPECS,
    hash_expiry::SPECS,
    hashes::SPECS,
    keys::SPECS,
    lcs::SPECS,
    lists::SPECS,
    sets::SPECS,
    sort::SPECS,
    sorted_sets::SPECS,
    strings::SPECS,
    transfer::SPECS,
    writes::SPECS,
    zcombine::SPECS,
    zranges::SPECS,
];

pub(super) mod exports {
    pub use super::applied::Applied;
    pub use super::counters::{IncrEx, Incremented};
    pub use super::counts::{CardLimit, MultiPop, PopCount, RandomCount};
    pub use super::expiry::Expire;
    pub use super::getex::GetEx;
    pub use super::hash_expiry::{HExpire, HSetEx};
    pub use super::hashes::HRandField;
    pub use super::keys::{CopyKey, KeyType};
    pub use super::lcs::{Lcs, LcsMatch, LcsMatches};
    pub use super::lists::{LPos, ListEnd, PivotSide};
    pub use super::sort::Sort;
    pub use super::sorted_sets::{ScoreEnd, ScoredMember, ZAdd, ZRandMember, ZRank};
    pub use super::transfer::{Migrate, Restore};
    pub use super::ttl::{ExpiryChange, Ttl};
    pub use super::writes::{DelEx, Set, SetReply};
    pub use super::zbounds::LexRange;
    pub use super::zcombine::{ScoreAggregate, ZCombine};
    pub use super::zranges::ZRange;
}
