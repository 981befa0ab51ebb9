//! What an isolated plugin may do.

use std::fmt::{self, Display};
use std::path::PathBuf;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::files;

/// What an isolated plugin may do, besides reading the project and using folders of its own.
/// The default grants nothing. It displays in short words, as `net, env TOKEN`.
///
/// ```
/// let grants = hookhost_discovery::Grants::default().net(true).env("TOKEN");
/// assert_eq!(grants.to_string(), "net, env TOKEN");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grants {
    /// Files and folders that it may read and run. A relative path starts at the project's root.
    pub read: Vec<PathBuf>,
    /// Files and folders that it may also change.
    pub write: Vec<PathBuf>,
    /// It may use the network.
    pub net: bool,
    /// The variables that it sees, besides `PATH`, `HOME`, `LANG`, `TZ` and `TMPDIR`.
    pub env: Vec<String>,
    /// It may change payloads, and act for the user through `client`.
    pub change: bool,
    /// The most memory that it may use, in bytes.
    pub memory: u64,
    /// If this is false, the plugin only has a process of its own, and only `memory` limits it.
    pub confine: bool,
}

impl Default for Grants {
    fn default() -> Self {
        Self {
            read: Vec::new(),
            write: Vec::new(),
            net: false,
            env: Vec::new(),
            change: false,
            memory: Self::DEFAULT_MEMORY,
            confine: true,
        }
    }
}

impl Grants {
    /// 1 GiB.
    pub const DEFAULT_MEMORY: u64 = 1 << 30;

    /// Lets it read a file, or all that is in a folder.
    #[must_use]
    pub fn read(mut self, path: impl Into<PathBuf>) -> Self {
        self.read.push(path.into());
        self
    }

    /// Lets it read and change a file, or all that is in a folder.
    #[must_use]
    pub fn write(mut self, path: impl Into<PathBuf>) -> Self {
        self.write.push(path.into());
        self
    }

    /// Sets whether it may use the network.
    #[must_use]
    pub fn net(self, net: bool) -> Self {
        Self { net, ..self }
    }

    /// Lets it see a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>) -> Self {
        self.env.push(name.into());
        self
    }

    /// Sets whether it may change payloads and act for the user.
    #[must_use]
    pub fn change(self, change: bool) -> Self {
        Self { change, ..self }
    }

    /// Sets the most memory that it may use, in bytes.
    #[must_use]
    pub fn memory(self, memory: u64) -> Self {
        Self { memory, ..self }
    }

    /// With `false`, lifts every limit but that on memory.
    #[must_use]
    pub fn confine(self, confine: bool) -> Self {
        Self { confine, ..self }
    }

    /// Whether its changes count: it has `change`, or is not confined.
    pub fn may_change(&self) -> bool {
        self.change || !self.confine
    }

    /// What both allow. Paths must be absolute.
    #[doc(hidden)]
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        let memory = self.memory.min(other.memory);
        match (self.confine, other.confine) {
            (_, false) => return self.clone().memory(memory),
            (false, true) => return other.clone().memory(memory),
            (true, true) => {}
        }
        let readable = |it: &Self| [&it.read[..], &it.write].concat();
        let write = shared(&self.write, &other.write);
        let mut read = shared(&readable(self), &readable(other));
        read.retain(|it| !write.contains(it));
        let env = self.env.iter().filter(|it| other.env.contains(it));
        Self {
            read,
            write,
            net: self.net && other.net,
            env: env.cloned().collect(),
            change: self.change && other.change,
            memory,
            confine: true,
        }
    }
}

/// The paths of either list that lie within the other. They must do so in fact, since a link may lead
/// out of a granted folder, and by name, since the granted folder may be a link of the project's.
fn shared(one: &[PathBuf], other: &[PathBuf]) -> Vec<PathBuf> {
    let mut shared = Vec::new();
    for (paths, bounds) in [(one, other), (other, one)] {
        for path in paths {
            let is_within = |bound: &PathBuf| {
                path.starts_with(bound)
                    && files::real_start(path).starts_with(files::real_start(bound))
            };
            if bounds.iter().any(is_within) && !shared.contains(path) {
                shared.push(path.clone());
            }
        }
    }
    shared
}

impl Display for Grants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = Vec::new();
        if self.confine {
            words.extend(self.read.iter().map(|it| format!("read {}", it.display())));
            words.extend((self.write.iter()).map(|it| format!("write {}", it.display())));
            words.extend(self.net.then(|| "net".into()));
            words.extend(self.env.iter().map(|it| format!("env {it}")));
            words.extend(self.change.then(|| "change".into()));
        } else {
            words.push("not confined".into());
        }
        if self.memory != Self::DEFAULT_MEMORY {
            words.push(format!("memory {}", ByteSize(self.memory)));
        }
        match words.is_empty() {
            true => f.pad("no grants"),
            false => f.pad(&words.join(", ")),
        }
    }
}
