//! Duplicates: the last entry wins, with its position, version and options.

use std::collections::HashMap;

use serde_json::Value;

use crate::entry::Identity;
use crate::{Origin, Plugin, SkipReason, Skipped, Source, ToolFile, files};

/// Keeps the last mention of each plugin, and reports the others in `skipped`.
/// `variable_behind` names the variable that brought in an origin.
pub(crate) fn deduplicate(
    candidates: Vec<Plugin>,
    skipped: &mut Vec<Skipped>,
    variable_behind: impl Fn(&Origin) -> Option<&'static str>,
) -> Vec<Plugin> {
    let identities: Vec<_> = candidates
        .iter()
        .map(|it| Identity::of(&it.source))
        .collect();
    let mut winners = HashMap::new();
    // A folder cannot give options, so a file found there keeps those of its last config entry.
    let mut options = HashMap::<_, Option<Value>>::new();
    for (index, (identity, plugin)) in identities.iter().zip(&candidates).enumerate() {
        winners.insert(identity, (index, plugin));
        if !plugin.origin.kind.is_folder() {
            options.insert(identity, plugin.options.clone());
        }
    }

    let mut plugins = Vec::new();
    for (index, (identity, plugin)) in identities.iter().zip(&candidates).enumerate() {
        let (position, winner) = winners[identity];
        let options = options.get(identity).cloned().flatten();
        if index == position {
            plugins.push(Plugin {
                options,
                ..plugin.clone()
            });
            continue;
        }
        let other_version =
            matches!(identity, Identity::Package(_)) && plugin.source != winner.source;
        let loses_options = plugin.options.is_some() && plugin.options != options;
        let variable = variable_behind(&winner.origin).filter(|_| {
            (other_version || loses_options) && variable_behind(&plugin.origin).is_none()
        });
        let mut loser = duplicate(plugin.source.clone(), plugin.origin.clone(), &winner.origin);
        if let Some(variable) = variable {
            loser.reason = SkipReason::Overridden(variable);
        }
        skipped.push(loser);
    }
    plugins
}

/// Keeps the last mention of each real file, and reports the others in `skipped`.
pub(crate) fn deduplicate_tools(tools: Vec<ToolFile>, skipped: &mut Vec<Skipped>) -> Vec<ToolFile> {
    let winners: HashMap<_, _> = tools
        .iter()
        .map(|tool| (files::real_path(&tool.path), tool.clone()))
        .collect();
    let mut kept = Vec::new();
    for tool in tools {
        match winners.get(&files::real_path(&tool.path)) {
            Some(winner) if *winner != tool => {
                skipped.push(duplicate(
                    Source::File(tool.path),
                    tool.origin,
                    &winner.origin,
                ));
            }
            _ => kept.push(tool),
        }
    }
    kept
}

fn duplicate(source: Source, origin: Origin, winner: &Origin) -> Skipped {
    Skipped {
        source,
        origin,
        reason: SkipReason::Duplicate(winner.clone()),
    }
}
