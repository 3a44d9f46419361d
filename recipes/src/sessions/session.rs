//! One session, as it was when it was read.

use std::fmt;
use std::time::SystemTime;

use super::SessionId;

/// A user's session. Changes to `data` reach Redis through [`Sessions::save`](super::Sessions::save).
#[derive(Clone)]
pub struct Session<T> {
    /// The application's own data. `Debug` leaves it out, since it often holds secrets.
    pub data: T,
    pub(super) id: SessionId,
    pub(super) user: String,
    pub(super) deadline: SystemTime,
}

impl<T> Session<T> {
    /// The id to put in the cookie.
    pub fn id(&self) -> &SessionId {
        &self.id
    }

    /// Whose session it is.
    pub fn user(&self) -> &str {
        &self.user
    }

    /// When it ends however much it is used, by the server's clock.
    pub fn deadline(&self) -> SystemTime {
        self.deadline
    }
}

impl<T> fmt::Debug for Session<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("user", &self.user)
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}
