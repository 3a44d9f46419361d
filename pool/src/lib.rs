//! A generic LIFO connection pool for tokio.
