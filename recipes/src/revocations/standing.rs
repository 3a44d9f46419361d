//! The answer to a check.

use respire::Error;

/// Whether a token may be used. A failure is an answer too, so no default can turn it into a yes.
#[must_use = "the token may be revoked"]
#[derive(Clone, Debug)]
pub enum TokenStanding {
    /// Redis answered, and has no entry for the token.
    Clear,
    /// The token was revoked.
    Revoked,
    /// Redis could not say, so the token must be refused for now.
    Unknown(Error),
}

impl TokenStanding {
    /// True only if the token is known not to be revoked.
    #[must_use]
    pub fn allowed(&self) -> bool {
        matches!(self, Self::Clear)
    }
}
