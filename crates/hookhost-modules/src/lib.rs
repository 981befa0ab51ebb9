#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod analysis;
mod approved;
mod builtins;
mod cache;
mod compile;
mod content;
mod cycles;
mod data;
mod deno_sources;
pub mod embedded;
mod error;
mod exports;
mod function;
mod glue;
mod graph;
mod id;
mod kind;
mod loader;
mod lookup;
mod manifest;
mod modules;
mod nesting;
mod node_services;
mod ops;
mod packages;
mod recovery;
mod release;
mod request;
mod resolve;
mod scanner;
mod source_map;
mod structured;
mod text;
mod transpile;
mod tsconfig;

pub use crate::builtins::EmbeddedModules;
pub use crate::cache::{bytecode_variable, own_bytecode_variable};
pub use crate::deno_sources::{DENO_SOURCES, DenoSources};
pub use crate::error::ModuleError;
pub use crate::graph::{Graph, SourceFile, Transcript};
pub use crate::modules::{Modules, ModulesConfig};
pub use crate::ops::{RunningEntry, extension};
pub use crate::resolve::find_import;
pub use crate::structured::Data;
