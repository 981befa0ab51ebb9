#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
// Without an engine, what only script plugins need has no use.
#![cfg_attr(not(feature = "js"), allow(dead_code))]

mod apply;
mod builder;
mod config_folder;
mod core;
mod error;
mod generation;
mod guards;
mod host;
mod imports;
mod lifecycle;
mod links;
#[cfg(feature = "js")]
mod local;
mod notices;
mod packages;
mod patterns;
#[doc(hidden)]
pub mod pin;
mod protection;
mod provided;
mod reload;
mod report;
mod scripts;
mod searches;
mod stamps;
mod tool_names;
mod tool_run;
mod wanted;
mod watch;

pub use hookhost_bus::{
    AsyncHandler, BoxError, Cause, Decision, Failure, HookKind, HookPoint, IntoVerdict, Limits,
    Object, Payload, PayloadError, Plugin, SendAsyncFn, Stats, Step, UnknownHook, Verdict,
    async_trait, commands, hooks, patch_paths, tools,
};
#[doc(hidden)]
pub use hookhost_bus::{
    Overseer, edits_files, escaped, one_line, permission_for, shortened, withheld_by,
};
pub use hookhost_context as context;
pub use hookhost_discovery as discovery;
pub use hookhost_discovery::Grants;
#[cfg(feature = "js")]
pub use hookhost_js::auth;
#[cfg(feature = "js")]
#[doc(hidden)]
pub use hookhost_js::bytecode_variable;
#[cfg(feature = "npm")]
pub use hookhost_npm as npm;

pub use crate::builder::Builder;
pub use crate::error::Error;
pub use crate::host::Host;
#[cfg(feature = "js")]
pub use crate::local::LocalHost;
#[cfg(feature = "npm")]
#[doc(hidden)]
pub use crate::packages::locks::{LockScope, Locking};
#[doc(hidden)]
pub use crate::protection::ID as SELF_PROTECTION;
pub use crate::report::{Installation, PluginReport, Reload, Status};
#[cfg(feature = "js")]
pub use crate::scripts::isolated::run_as_worker;
pub use crate::tool_run::ToolRun;
#[doc(hidden)]
pub use crate::tool_run::{Dispatcher, run_behind_hooks};
