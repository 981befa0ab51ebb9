//! Set-up, tests, benchmarks and releases.
fn main() {}
