//! QuickJS's own C API, for the jobs that are several times slower through the backend's
//! imitation of V8: moving payloads, loading Deno's scripts and watching the built-ins. Each also
//! has a way that keeps to `deno_core`'s API, which V8 takes.
//!
//! This relies on one fact about the backend, whose version is pinned: a handle points to a `JSValue`.

mod bytecode;
mod properties;
mod sys;
mod value;

pub(crate) use self::properties::Imprint;
pub(crate) use self::value::{Key, Kind, Realm, Thrown, Value};

/// Whether the engine is QuickJS. If not, nothing else in this module may be called.
pub(crate) const IN_USE: bool = cfg!(all(feature = "quickjs", target_pointer_width = "64"));
