//! The hookhost command.
fn main() {}
