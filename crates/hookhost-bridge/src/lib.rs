#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod agents;
mod bridge;
mod config;
mod decisions;
mod json;
mod mcp;
mod rpc;
mod session;

#[doc(hidden)]
pub use crate::agents::Ability;
#[doc(hidden)]
pub use crate::agents::settings as agent_settings;
pub use crate::agents::{Agent, Answer, Envelope, HookEvent, Message, MessageError, Stamp};
pub use crate::bridge::{Bridge, Observer};
#[doc(hidden)]
pub use crate::decisions::{Action, Clerk, Ruling};
pub use crate::json::without_lone_surrogates;
#[doc(hidden)]
pub use crate::mcp::{ToolQuery, ToolReply, Toolbox, serve_toolbox};
pub use crate::rpc::Rpc;
pub use crate::session::Sessions;
