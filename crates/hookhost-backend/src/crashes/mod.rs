//! Keeps a failure in the engine's native code from ending the process.
//!
//! JavaScript reaches Rust through C, which a panic cannot unwind. Deno's Rust often takes it for
//! granted that calling back into JavaScript succeeds, which is not so on a full stack or heap or
//! past a deadline. So the known causes are kept from arising ([`stack`](crate::stack), [`errors`],
//! [`critical_section`](crate::critical_section)), a panic in an op is caught before it reaches C
//! ([`ops`]), and any other costs one thread ([`last_resort`]).

mod errors;
mod last_resort;
mod op_body;
mod ops;
mod report;

pub use self::errors::mapped_stack;
pub(crate) use self::errors::protect_errors;
pub(crate) use self::last_resort::watch_this_thread;
pub(crate) use self::ops::middleware;
pub use self::report::{panic_cause, panic_message};
