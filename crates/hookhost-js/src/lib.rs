//! Runs OpenCode plugins in process on deno_core.

mod bun;
mod context;
mod embedded;
mod modules;
mod worker;
