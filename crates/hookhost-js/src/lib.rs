//! Runs OpenCode plugins in process on deno_core.

mod context;
mod embedded;
mod modules;
mod worker;
