/// Opens and checks the connections of a [`Pool`](crate::Pool). A connection is closed by dropping it.
///
/// The pool holds no lock while it calls these methods or drops a connection.
pub trait Manager: Send + Sync + 'static {
    /// What the pool lends.
    type Connection: Send + 'static;

    /// Why a connection could not be opened, or failed its check.
    type Error: std::error::Error + Send + Sync + 'static;

    /// Opens a connection. The future is dropped after [`dial_timeout`](crate::Config::dial_timeout).
    fn connect(&self) -> impl Future<Output = Result<Self::Connection, Self::Error>> + Send;

    /// Proves with a round trip that an idle connection still works.
    ///
    /// The connection is closed if this fails, outlasts [`check_timeout`](crate::Config::check_timeout) or is cancelled.
    fn check(
        &self,
        connection: &mut Self::Connection,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send;

    /// Says, without I/O, whether a connection may be lent again. Asked on every return and checkout, so keep it cheap.
    ///
    /// Answer `false` for a connection that is broken, or that a cancelled borrower left in the middle of an exchange.
    fn is_reusable(&self, connection: &Self::Connection) -> bool {
        let _ = connection;
        true
    }
}
