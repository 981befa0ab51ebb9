//! One loaded version of a plugin, and what is lost while none runs.

use std::path::PathBuf;
use std::sync::Arc;

use hookhost_bus::{HookKind, HookPoint, Plugin};
use hookhost_discovery::Grants;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::scripts::{Script, SourceFile};

/// All that a load depends on, apart from the content of files.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) id: String,
    pub(crate) path: PathBuf,
    pub(crate) options: Option<Value>,
    pub(crate) tool_name: Option<String>,
    pub(crate) isolation: Option<Isolation>,
}

/// How a plugin is kept apart.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Isolation {
    pub(crate) grants: Grants,
    /// What stays the same from one version to the next: its package's name, or its own path.
    pub(crate) identity: String,
    /// The folder with all its code: its package's tree, or its project's approved copy.
    pub(crate) root: Option<PathBuf>,
}

impl Entry {
    pub(crate) fn grants(&self) -> Option<&Grants> {
        self.isolation.as_ref().map(|it| &it.grants)
    }

    /// Whether it runs with no more than these grants.
    pub(crate) fn is_within(&self, grants: &Grants) -> bool {
        // Taken with itself, it has its paths in the form that the other has.
        (self.grants()).is_some_and(|own| own.intersection(grants) == own.intersection(own))
    }
}

/// A version that loaded.
#[derive(Clone)]
pub(crate) struct Version {
    pub(crate) entry: Entry,
    pub(crate) script: Arc<dyn Script>,
    pub(crate) sources: Vec<SourceFile>,
    /// The configs that list it, if it has options.
    pub(crate) configs: Vec<PathBuf>,
}

/// What a version protects, and enough of its shape to know it again.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Duty {
    /// Where it can block an action.
    pub(crate) guards: Vec<HookPoint>,
    /// It can change a tool's result, as a redactor does.
    pub(crate) checks_results: bool,
    /// The local files that it was loaded from, empty ones aside.
    pub(crate) files: Vec<PathBuf>,
    /// The configs that list it, if it has options.
    pub(crate) configs: Vec<PathBuf>,
    /// Of its code and options, whatever its files are called. A package has none.
    pub(crate) digest: Option<String>,
}

impl Version {
    pub(crate) fn duty(&self) -> Duty {
        let plugin = self.script.plugin();
        let guards = plugin.hooks().filter(|point| point.is_guard());
        let filled = self.sources.iter().filter(|file| !file.is_blank);
        Duty {
            guards: guards.cloned().collect(),
            checks_results: plugin.hooks().any(checks_results),
            files: filled.map(|file| file.path.clone()).collect(),
            configs: self.configs.clone(),
            digest: self.digest(),
        }
    }

    pub(crate) fn may_change(&self) -> bool {
        self.entry.grants().is_none_or(Grants::may_change)
    }

    pub(crate) fn is_guard(&self) -> bool {
        self.script.plugin().hooks().any(HookPoint::is_guard)
    }

    /// Whether an action could go otherwise without it. One that only listens or offers tools is
    /// missed by nobody's safety.
    pub(crate) fn intervenes(&self) -> bool {
        use HookKind::{Config, Dispose, Event};
        let acts = |point: &HookPoint| !matches!(point.kinds(), [Config | Dispose | Event]);
        self.script.plugin().hooks().any(acts)
    }

    pub(crate) fn has_setup(&self) -> bool {
        let entry_point = self.script.entry_point();
        matches!(entry_point.as_deref(), Some("setup" | "effect"))
    }

    fn digest(&self) -> Option<String> {
        let mut files = Vec::from_iter(self.sources.iter().map(|file| file.digest));
        files.sort_unstable();
        let options = self.entry.options.as_ref().map(Value::to_string);
        (!files.is_empty()).then(|| short_hash(format!("{files:?} {options:?}").as_bytes()))
    }
}

impl Duty {
    pub(crate) fn is_nothing(&self) -> bool {
        self.guards.is_empty() && !self.checks_results
    }
}

/// Whether it can block an action or redact a result.
pub(crate) fn has_duty(plugin: &Plugin) -> bool {
    plugin.hooks().any(|it| it.is_guard() || checks_results(it))
}

fn checks_results(point: &HookPoint) -> bool {
    matches!(
        point,
        HookPoint::ToolsResult | HookPoint::Flat(HookKind::ToolResult)
    )
}

pub(super) fn short_hash(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest[..16].iter().map(|it| format!("{it:02x}")).collect()
}
