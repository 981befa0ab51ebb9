//! What `hook` and a resident host say to each other.
//!
//! `hook` sends a [`Header`] on one line, then the agent's message, and closes its side. The host
//! sends one [`Reply`] to a line. If it hangs up before [`Reply::Taken`], no plugin has seen the
//! message and `hook` tries again. Only that rule has to hold between releases.
//!
//! `mcp` does the same with a [`ToolHeader`] and a query. It outlives an upgrade, so those and their
//! reply must stay readable.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use hookhost_bridge::{Answer, ToolReply};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    /// The [`build`] of the sender.
    pub(super) build: String,
    pub(super) agent: String,
    /// Whether the hook has `--required`.
    pub(super) is_required: bool,
    /// When the hook gives up.
    pub(super) due: Option<SystemTime>,
    /// The sender's environment, since a config can depend on any variable.
    pub(super) variables: BTreeMap<String, String>,
}

/// It names no build, so that no host gives way to it.
#[derive(Serialize, Deserialize)]
pub(super) struct ToolHeader {
    /// Whether the server has `--required`.
    pub(super) is_required: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Taken,
    Answer(Answer),
    /// Why the plugins could not be asked.
    Failed(String),
    /// The config reads these variables, and this host has other values for them.
    DependsOn(Vec<String>),
    Tools(Result<ToolReply, String>),
}

/// The sender has held what is in it to `--max-depth`, which may exceed the parser's own limit.
pub(super) fn parse<T: DeserializeOwned>(line: &[u8]) -> serde_json::Result<T> {
    let mut parser = serde_json::Deserializer::from_slice(line);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser)
}

/// Tells the program at a path from the one that was there before an upgrade.
pub(super) fn build(program: &Path) -> io::Result<String> {
    let file = program.metadata()?;
    let changed = (file.ino(), file.size(), file.mtime(), file.mtime_nsec());
    Ok(format!("{} {changed:?}", env!("CARGO_PKG_VERSION")))
}

pub(super) fn variables() -> BTreeMap<String, String> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os()
        .map(|(name, value)| (text(name), text(value)))
        .collect()
}

pub(super) fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
