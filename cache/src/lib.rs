//! Local, near and multi-level caching on Redis and Valkey.
