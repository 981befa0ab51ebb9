#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod adapter;
#[doc(hidden)]
pub mod apart;
pub mod auth;
mod config;
mod context;
mod desk;
mod engine;
mod hooks;
mod instance;
mod lent;
mod local;
mod script;
mod setup;
mod summary;
mod tools;

#[doc(hidden)]
pub use hookhost_modules::{SourceFile, bytecode_variable};

#[doc(hidden)]
pub use crate::adapter::find_import;
pub use crate::config::Config;
pub use crate::engine::Engine;
pub use crate::local::{LocalEngine, WrongRuntime};
pub use crate::script::{LoadError, Module, Script};
