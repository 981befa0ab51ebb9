#![doc = include_str!("../README.md")]

mod agents;
mod bridge;
mod mcp;
mod rpc;

pub use crate::agents::{Agent, Answer, HookEvent, Message, MessageError};
pub use crate::bridge::{Bridge, Observer};
pub use crate::rpc::Rpc;
