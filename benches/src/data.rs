//! The keys and values that every contestant works on.

use std::iter::repeat_with;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use bytes::Bytes;

/// How many elements each collection has.
pub const ELEMENTS: usize = 1_000;

/// Keys of 12 to 28 bytes, and values of 32 to 96.
pub static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = |lengths: RangeInclusive<usize>| -> String {
        let length = random.usize(lengths);
        repeat_with(|| random.alphanumeric()).take(length).collect()
    };
    let entry = |n| {
        let name = format!("{n:04}:{}", text(3..=19));
        Entry { key: format!("key:{name}"), counter: format!("num:{name}"), value: text(32..=96) }
    };
    (0..4096).map(entry).collect()
});

/// A key, what it holds, and a key to count in.
#[derive(Debug)]
pub struct Entry {
    /// The key.
    pub key: String,
    /// Another key, for INCR.
    pub counter: String,
    /// The key's value.
    pub value: String,
}

/// The `n`th entry, going round.
pub fn entry(n: usize) -> &'static Entry {
    &ENTRIES[n % ENTRIES.len()]
}

/// A large value. It holds no line break, since the raw socket counts those.
pub fn blob(len: usize) -> Bytes {
    let mut blob = ENTRIES.iter().flat_map(|entry| entry.value.bytes()).collect::<Vec<_>>();
    blob = blob.repeat(len.div_ceil(blob.len()));
    blob.truncate(len);
    blob.into()
}
