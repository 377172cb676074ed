//! Writes made-up runs, for tests and benchmarks.
