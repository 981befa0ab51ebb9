//! Benchmarks of hookhost against a Bun process.
