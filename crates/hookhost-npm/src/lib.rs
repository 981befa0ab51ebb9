#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod bun;
mod checksum;
mod config;
mod error;
mod files;
mod folder;
mod installer;
mod inventory;
mod locks;
mod manifest;
mod native;
mod progress;
mod spec;
mod staging;
mod store;
mod tree;
mod trees;

pub use bun::BunInstaller;
pub use error::Error;
pub use installer::{Installer, Job};
#[doc(hidden)]
pub use locks::{Lockfile, Pins};
pub use native::NativeInstaller;
pub use progress::Progress;
pub use spec::{PackageSpec, SpecError};
#[doc(hidden)]
pub use store::Check;
pub use store::{Store, Update};
pub use trees::Installed;
