//! Benchmarks, and the comparison with other clients.
