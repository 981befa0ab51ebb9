//! Runs OpenCode plugins in process on deno_core.
