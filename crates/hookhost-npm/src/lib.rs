#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod bun;
mod config;
mod error;
mod files;
mod folder;
mod installer;
mod inventory;
mod manifest;
mod native;
mod progress;
mod spec;
mod staging;
mod store;
mod trees;

pub use bun::BunInstaller;
pub use error::Error;
pub use installer::{Installer, Job};
pub use native::NativeInstaller;
pub use progress::Progress;
pub use spec::{PackageSpec, SpecError};
#[doc(hidden)]
pub use store::Check;
pub use store::{Store, Update};
pub use trees::Installed;
