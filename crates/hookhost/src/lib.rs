//! OpenCode's plugin system for Rust agents.
