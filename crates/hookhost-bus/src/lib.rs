#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod bus;
mod dispatch;
mod event_types;
mod events;
mod failure;
pub mod hooks;
mod kind;
mod limits;
mod notice;
mod overseer;
mod paths;
mod payload;
mod plugin;
mod point;
mod remote;
#[doc(hidden)]
pub mod script;
mod shell;
mod stats;
mod table;
pub mod tools;
mod turn;
mod verdict;

pub use async_trait::async_trait;
pub use hookhost_commands as commands;

pub use crate::bus::{Bus, Settings};
pub use crate::dispatch::Step;
#[doc(hidden)]
pub use crate::events::within_handler;
pub use crate::failure::Failure;
pub use crate::kind::{HookKind, UnknownHook};
pub use crate::limits::Limits;
#[doc(hidden)]
pub use crate::notice::{escaped, one_line, shortened, withheld_by};
#[doc(hidden)]
pub use crate::overseer::Overseer;
pub use crate::paths::patch_paths;
#[doc(hidden)]
pub use crate::paths::{FileAccess, edits_files, permission_for};
pub use crate::payload::{Object, Payload, PayloadError};
pub use crate::plugin::{AsyncHandler, BoxError, IntoVerdict, Plugin, SendAsyncFn};
pub use crate::point::HookPoint;
pub use crate::stats::Stats;
pub use crate::verdict::{Cause, Decision, Verdict};
