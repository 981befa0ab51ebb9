//! Short names that are unique in a plan.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::{OriginKind, Pin, Plugin, Source, ToolFile};

/// Ever longer ways to write a plugin's name.
const QUALIFIERS: [fn(&Plugin) -> Option<String>; 5] = [
    |plugin| Some(plugin.id.clone()),
    |plugin| match &plugin.source {
        Source::File(path) => Some(format!("{}.{}", plugin.id, path.extension()?.display())),
        Source::Package(_) => Some(plugin.id.clone()),
    },
    |plugin| {
        let owner = match plugin.origin.kind {
            OriginKind::Program => "program",
            kind if kind.is_project() => "project",
            _ => "global",
        };
        Some(format!("{owner}:{}", plugin.id))
    },
    |plugin| match &plugin.source {
        Source::File(path) => Some(format!("{}/{}", home_folder(path, &plugin.id)?, plugin.id)),
        Source::Package(_) => None,
    },
    |plugin| Some(plugin.source.to_string()),
];

/// Qualifies the ids that clash. All parties to a clash are qualified, whatever their order, so a
/// newcomer never takes over the id of another plugin. Tool files yield to plugins.
pub(crate) fn make_unique(plugins: &mut [Plugin], tools: &mut [ToolFile], pin: Option<&Pin>) {
    let mut taken = HashSet::new();
    let mut pending: Vec<&mut Plugin> = plugins.iter_mut().collect();
    for qualify in QUALIFIERS {
        let mut claims = HashMap::<String, usize>::new();
        for id in pending.iter().filter_map(|plugin| qualify(plugin)) {
            *claims.entry(id).or_default() += 1;
        }
        pending.retain_mut(|plugin| match qualify(plugin) {
            Some(id) if claims[&id] == 1 && taken.insert(id.clone()) => {
                plugin.id = id;
                false
            }
            _ => true,
        });
    }
    let numbered = pending.into_iter().map(|plugin| &mut plugin.id);
    for id in numbered.chain(tools.iter_mut().map(|tool| &mut tool.id)) {
        let base = id.clone();
        let mut number = 1;
        while !taken.insert(id.clone()) {
            number += 1;
            *id = format!("{base}#{number}");
        }
    }
    // A whole path is the project's own, so that pinning changes no id.
    for Plugin { id, .. } in plugins {
        if let Some(pin) = pin.filter(|pin| Path::new(id.as_str()).starts_with(&pin.copy)) {
            *id = pin.original(Path::new(id.as_str())).display().to_string();
        }
    }
}

/// The nearest folder whose name says where the file lives.
fn home_folder<'a>(path: &'a Path, id: &str) -> Option<&'a str> {
    path.ancestors()
        .skip(1)
        .filter_map(|folder| folder.file_name()?.to_str())
        .find(|name| ![id, "plugin", "plugins", ".opencode", "src", "dist"].contains(name))
}
