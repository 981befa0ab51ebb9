#![doc = include_str!("../README.md")]

mod agents;
mod bridge;
mod json;
mod mcp;
mod rpc;

pub use crate::agents::{Agent, Answer, HookEvent, Message, MessageError};
pub use crate::bridge::{Bridge, Observer};
pub use crate::json::without_lone_surrogates;
pub use crate::rpc::Rpc;
