//! What a host says about its plugins.

use hookhost_bus::{HookPoint, Stats};
use hookhost_discovery::{Grants, Origin, Source};
use serde::Serialize;

/// One plugin, as it is now.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PluginReport {
    /// The name that verdicts and logs give it.
    pub id: String,
    /// Where its code is. A Rust plugin has no source.
    pub source: Option<Source>,
    /// Where it was asked for. A Rust plugin has no origin.
    pub origin: Option<Origin>,
    /// The version that is installed, for an npm plugin.
    pub version: Option<String>,
    /// What it is granted, if it is isolated.
    pub isolation: Option<Grants>,
    /// Whether it runs.
    pub status: Status,
    /// The cause of any status but [`Status::Loaded`].
    pub error: Option<String>,
    /// Which member of its default export ran: `server`, `setup` or `effect`. A module of plain
    /// functions has none.
    pub entry_point: Option<String>,
    /// Its hooks, named as it wrote them, with `tool`, `auth` and `provider` among them.
    pub hooks: Vec<String>,
    /// Where it can block an action.
    pub guards: Vec<HookPoint>,
    /// The names of its custom tools.
    pub tools: Vec<String>,
    /// What it registered through `setup` or `effect` that this host never runs.
    pub unserved: Vec<String>,
    /// What it exports or registers that has no effect and, if it is isolated, what it was refused.
    pub warnings: Vec<String>,
    /// Its calls, errors and time.
    pub stats: Stats,
}

/// Whether a plugin runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It runs.
    Loaded,
    /// Its latest edit does not load, or its file is gone, so the version before that still runs.
    Outdated,
    /// It could not be installed, imported or initialised.
    Failed,
    /// It kept forcing the engine or its worker to restart, or did not come back after a restart. What it guards
    /// is denied until it is edited, removed or [reloaded](crate::Host::reload).
    SetAside,
}

/// What a reload did, as lists of plugin ids. Plugins that are in none kept running untouched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reload {
    /// Plugins that were not running, and now are.
    pub added: Vec<String>,
    /// Plugins whose new version replaced the old one.
    pub changed: Vec<String>,
    /// Plugins that are no longer asked for.
    pub removed: Vec<String>,
    /// Plugins that did not load. If an earlier version was running, it still is.
    pub failed: Vec<String>,
}

impl Reload {
    /// Adds what a second pass did.
    pub(crate) fn add(&mut self, later: Self) {
        let loaded = |id: &String| later.added.contains(id) || later.changed.contains(id);
        self.failed.retain(|id| !loaded(id));
        for (ids, more) in [
            (&mut self.added, later.added),
            (&mut self.changed, later.changed),
            (&mut self.removed, later.removed),
            (&mut self.failed, later.failed),
        ] {
            ids.retain(|id| !more.contains(id));
            ids.extend(more);
        }
    }
}

/// What became of one npm plugin, or of one folder's `package.json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Installation {
    /// The package spec, or the path of the `package.json`.
    pub subject: String,
    /// Whether anything had to be installed.
    pub changed: bool,
    /// The version that was installed before an update.
    pub previous: Option<String>,
    /// The version that is installed now.
    pub version: Option<String>,
    /// Why it failed, if it did.
    pub error: Option<String>,
}
