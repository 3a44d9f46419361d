/// How much a peer may send in one frame.
///
/// A frame that announces more is refused at that header, before its data arrives.
///
/// ```
/// let limits = respire_resp::Limits::default().max_bulk(1 << 20).max_depth(8);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub(crate) bulk: usize,
    pub(crate) depth: usize,
    pub(crate) elements: usize,
    pub(crate) reply: usize,
}

impl Limits {
    /// The highest setting of [`max_depth`](Self::max_depth). A [`Value`](crate::Value) this deep
    /// is still safe to drop, clone, compare and print on a thread's usual stack.
    pub const DEPTH_CEILING: usize = 512;

    /// For bytes that are already in memory.
    pub(crate) const WIDEST: Self = Self {
        bulk: usize::MAX,
        depth: Self::DEPTH_CEILING,
        elements: usize::MAX,
        reply: usize::MAX,
    };

    /// Sets the most bytes in one string. The default is 512 MiB.
    ///
    /// A status or error line of up to 64 KiB passes under any setting.
    #[must_use]
    pub const fn max_bulk(self, bytes: usize) -> Self {
        Self { bulk: bytes, ..self }
    }

    /// Sets how many aggregates may enclose one another. The default is 128, and anything above
    /// [`DEPTH_CEILING`](Self::DEPTH_CEILING) counts as that.
    #[must_use]
    pub fn max_depth(self, levels: usize) -> Self {
        Self { depth: levels.min(Self::DEPTH_CEILING), ..self }
    }

    /// Sets the most elements in one aggregate, where a map's pair is two. The default is 2²⁸.
    #[must_use]
    pub const fn max_elements(self, count: usize) -> Self {
        Self { elements: count, ..self }
    }

    /// Sets the most encoded bytes in one whole frame. The default is one byte under 4 GiB.
    #[must_use]
    pub const fn max_reply(self, bytes: usize) -> Self {
        Self { reply: bytes, ..self }
    }
}

impl Default for Limits {
    #[inline]
    fn default() -> Self {
        Self { bulk: 512 << 20, depth: 128, elements: 1 << 28, reply: u32::MAX as usize }
    }
}
