#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod client;
mod context;
#[cfg_attr(not(unix), path = "lifeline/unsupported.rs")]
mod lifeline;
mod log;
mod project;
mod shell;
mod variables;

pub use client::{Client, Reply, Request, StandaloneClient};
#[cfg(feature = "server")]
pub use client::{ServerClient, ServerClientError};
pub use context::Context;
#[doc(hidden)]
pub use lifeline::Lifeline;
pub use log::{LOG_TARGET, Level, log};
#[doc(hidden)]
pub use log::{THROWN_TARGET, Thrown, log_thrown};
pub use project::Project;
pub use shell::{Command, Hold, Output, Running, Script, Shell, ShellError, expand_braces};
pub use url::Url;
#[doc(hidden)]
pub use variables::Variables;
