//! Runs OpenCode plugins in process on deno_core.

mod embedded;
mod modules;
mod worker;
