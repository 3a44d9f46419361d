//! Locks, rate limits, sessions, rankings and stream workers on Redis and Valkey.
