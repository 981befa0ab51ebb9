//! The resident host, which keeps a project's plugins loaded between hooks, and the ways to reach it.

pub(crate) mod client;
mod log_file;
pub(crate) mod place;
mod plugins;
mod protocol;
pub(crate) mod relay;
pub(crate) mod server;
mod twins;
mod unshown;

/// The key under which a host adds its version to the answer to `doctor`'s message.
pub(crate) const RECEIPT: &str = "hookhost";
