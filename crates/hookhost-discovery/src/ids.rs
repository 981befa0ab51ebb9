//! Short names that are unique in a plan.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use crate::{OriginKind, Pin, Plugin, Source, ToolFile};

/// Ever longer ways to write a plugin's name.
const QUALIFIERS: [Qualifier; 5] = [
    |name, _, _| Some(name.into()),
    |name, source, _| match source {
        Source::File(path) => Some(format!("{name}.{}", path.extension()?.display())),
        Source::Package(_) => Some(name.into()),
    },
    |name, _, kind| {
        let owner = match kind {
            OriginKind::Program => "program",
            kind if kind.is_project() => "project",
            _ => "global",
        };
        Some(format!("{owner}:{name}"))
    },
    |name, source, _| match source {
        Source::File(path) => Some(format!("{}/{name}", home_folder(path, name)?)),
        Source::Package(_) => None,
    },
    |_, source, _| Some(source.to_string()),
];

type Qualifier = fn(&str, &Source, OriginKind) -> Option<String>;

/// Every id that a plugin of this name may get.
pub(crate) fn forms(name: &str, source: &Source, kind: OriginKind) -> impl Iterator<Item = String> {
    (QUALIFIERS.into_iter()).filter_map(move |qualify| qualify(name, source, kind))
}

/// Qualifies the ids that clash. All parties to a clash are qualified, whatever their order, so a
/// newcomer never takes over the id of another plugin. Tool files yield to plugins.
///
/// Returns the name that each id was made of.
pub(crate) fn make_unique(
    plugins: &mut [Plugin],
    tools: &mut [ToolFile],
    pin: Option<&Pin>,
) -> BTreeMap<String, String> {
    let names = all(plugins, tools);
    let mut taken = HashSet::new();
    let mut pending: Vec<&mut Plugin> = plugins.iter_mut().collect();
    for qualifier in QUALIFIERS {
        let qualify = |it: &Plugin| qualifier(&it.id, &it.source, it.origin.kind);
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
    for Plugin { id, .. } in &mut *plugins {
        if let Some(pin) = pin.filter(|pin| Path::new(id.as_str()).starts_with(&pin.copy)) {
            *id = pin.original(Path::new(id.as_str())).display().to_string();
        }
    }
    all(plugins, tools).into_iter().zip(names).collect()
}

fn all(plugins: &[Plugin], tools: &[ToolFile]) -> Vec<String> {
    let ids = plugins.iter().map(|it| &it.id);
    ids.chain(tools.iter().map(|it| &it.id)).cloned().collect()
}

/// The nearest folder whose name says where the file lives.
fn home_folder<'a>(path: &'a Path, id: &str) -> Option<&'a str> {
    path.ancestors()
        .skip(1)
        .filter_map(|folder| folder.file_name()?.to_str())
        .find(|name| ![id, "plugin", "plugins", ".opencode", "src", "dist"].contains(name))
}
