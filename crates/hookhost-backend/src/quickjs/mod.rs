//! QuickJS's own C API, for the jobs that are several times slower through `v8x`'s
//! imitation of V8: moving payloads, loading Deno's scripts and watching the built-ins. Each also
//! has a way that keeps to `deno_core`'s API, which V8 takes.
//!
//! All of it relies on one fact about `v8x`: a handle points to a `JSValue`.

#[allow(dead_code, nonstandard_style, unreachable_pub, reason = "generated")]
mod bindings;
mod blocks;
mod bytecode;
mod checks;
mod properties;
mod sys;
mod value;

pub(crate) use self::blocks::BlockTracker;
pub(crate) use self::checks::check_layouts;
pub(crate) use self::properties::Snapshot;
pub use self::value::{Key, Kind, Realm, Thrown, Value};

#[cfg(not(target_pointer_width = "64"))]
compile_error!("the `quickjs` feature needs a 64-bit target");
