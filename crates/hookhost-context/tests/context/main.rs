//! The context through its public API, with real processes and files.

mod quoting;
