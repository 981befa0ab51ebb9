#![doc = include_str!("../README.md")]

pub mod auth;
mod bun;
mod config;
mod containment;
mod context;
mod crashes;
mod driver;
mod embedded;
mod engine;
mod heap;
mod lent;
mod local;
mod modules;
mod quickjs;
mod registry;
mod script;
mod setup;
mod shared;
mod thread;
mod tools;
mod vm;
mod watchdog;
mod worker;

pub use crate::config::Config;
pub use crate::engine::Engine;
pub use crate::local::{LocalEngine, WrongRuntime};
#[doc(hidden)]
pub use crate::modules::{SourceFile, find_import};
pub use crate::script::{LoadError, Module, Script};
