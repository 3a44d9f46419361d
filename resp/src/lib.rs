//! A zero-copy RESP2 and RESP3 codec.
