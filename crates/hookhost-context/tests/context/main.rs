//! The context through its public API, with real processes and files.
#![cfg(unix)]

mod lifecycle;
mod project;
mod quoting;
mod reaper;
#[cfg(feature = "server")]
mod server;
mod standalone;
mod support;
mod syntax;
