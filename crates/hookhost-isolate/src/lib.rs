#![doc = include_str!("../README.md")]

#[doc(hidden)]
pub mod confinement;
mod host;
mod wire;
mod worker;

pub use hookhost_discovery::Grants;

#[doc(hidden)]
pub use crate::host::{Isolated, Launch, Workers};
#[doc(hidden)]
pub use crate::worker::run_if_asked;
