//! QuickJS's own C API, for two kinds of job. Moving payloads, loading Deno's scripts and watching
//! the built-ins are several times slower through `v8x`'s imitation of V8, and each also has a way
//! that keeps to `deno_core`'s API. Freeing modules and accounting for memory have no other way, and
//! V8 goes without.
//!
//! All of it relies on one fact about `v8x`: a handle points to a `JSValue`.

mod async_context;
#[allow(dead_code, nonstandard_style, unreachable_pub, reason = "generated")]
mod bindings;
mod blocks;
mod bytecode;
mod checks;
mod limits;
mod modules;
mod offsets;
mod properties;
mod recursion;
mod stand_in;
mod sys;
mod value;

pub(crate) use self::blocks::BlockTracker;
pub(crate) use self::checks::check_layouts;
pub(crate) use self::modules::ModuleList;
pub use self::modules::empty_modules;
pub(crate) use self::properties::Snapshot;
pub use self::stand_in::StandIn;
pub(crate) use self::stand_in::accept_stand_ins;
pub use self::value::{Key, Kind, Realm, Thrown, Value};

#[cfg(not(target_pointer_width = "64"))]
compile_error!("the `quickjs` feature needs a 64-bit target");
