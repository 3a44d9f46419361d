/// The peer sent bytes that are not RESP, or that pass one of the [`Limits`](crate::Limits).
///
/// Nothing after them can be trusted, so the connection should be closed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct ProtocolError(Box<Fault>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("unexpected byte '{}' (0x{byte:02x}) {place}", byte.escape_ascii())]
    Byte { byte: u8, place: &'static str },
    #[error("{0}")]
    Malformed(&'static str),
    #[error("a string is longer than the limit of {0} bytes (max_bulk)")]
    Bulk(usize),
    #[error("nesting is deeper than the limit of {0} levels (max_depth)")]
    Depth(usize),
    #[error("an aggregate has more than the limit of {0} elements (max_elements)")]
    Elements(usize),
    #[error("a frame is longer than the limit of {0} bytes (max_reply)")]
    Reply(usize),
    #[error("an inline command is longer than the limit of {0} bytes")]
    Inline(usize),
}

impl Fault {
    pub(crate) const TRUNCATED: Self = Self::Malformed("the frame is cut short");
}

impl From<Fault> for ProtocolError {
    #[cold]
    fn from(fault: Fault) -> Self {
        Self(Box::new(fault))
    }
}

impl From<ProtocolError> for std::io::Error {
    fn from(error: ProtocolError) -> Self {
        Self::new(std::io::ErrorKind::InvalidData, error)
    }
}
