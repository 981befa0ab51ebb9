#![doc = include_str!("../README.md")]

#[doc(hidden)]
pub mod confinement;
mod host;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "there is no warden")
)]
mod processes;
mod wire;
mod worker;

pub use hookhost_discovery::Grants;

#[doc(hidden)]
pub use crate::host::{Isolated, Launch, Workers};
#[doc(hidden)]
pub use crate::worker::run_if_asked;
