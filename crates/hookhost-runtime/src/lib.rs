#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod api;
mod boot;
mod children;
mod config;
mod containment;
mod control;
mod driver;
mod handle;
mod ids;
mod lease;
mod local;
mod outstanding;
#[cfg(test)]
mod panic_test;
mod registry;
mod values;
mod vm;
mod watchdog;

pub use crate::config::{Config, Source};
pub use crate::driver::{LoadFailure, Task};
pub use crate::handle::Runtime;
pub use crate::ids::InstanceId;
pub use crate::lease::Lease;
pub use crate::local::LocalRuntime;
pub use crate::values::json::read as read_json;
pub use crate::vm::report_change;
