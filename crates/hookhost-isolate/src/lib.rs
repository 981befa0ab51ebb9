#![doc = include_str!("../README.md")]

#[doc(hidden)]
pub mod confinement;

pub use hookhost_discovery::Grants;
