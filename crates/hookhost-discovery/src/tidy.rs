//! The last look at a plan, once all that loads is known.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::checkouts::Checkouts;
use crate::entry::Identity;
use crate::{Plan, SkipReason, Skipped, Source};

/// An entry that leads to no file is no failure if the file that it was `meant` for loads anyway.
pub(crate) fn excuse_misplaced(plan: &mut Plan, meant: &HashMap<Source, Vec<PathBuf>>) {
    let loaded: HashSet<PathBuf> = loaded_files(plan).map(Path::to_owned).collect();
    plan.plugins.retain(|plugin| {
        let mut readings = meant.get(&plugin.source).into_iter().flatten();
        let Some(file) = readings.find(|file| loaded.contains(*file)) else {
            return true;
        };
        plan.skipped.push(Skipped {
            source: plugin.source.clone(),
            origin: plugin.origin.clone(),
            reason: SkipReason::Misplaced(file.clone()),
        });
        false
    });
}

/// What one source leaves out is not lost if another loads it.
pub(crate) fn forget_what_loads(plan: &mut Plan) {
    // A scan passes over a subfolder, but a config may list it, or a file inside it.
    let listed: HashSet<PathBuf> = (loaded_files(plan).flat_map(Path::ancestors))
        .map(Path::to_owned)
        .collect();
    plan.skipped.retain(|it| match (&it.source, &it.reason) {
        (Source::File(path), SkipReason::Ignored(_)) => !listed.contains(path),
        _ => true,
    });

    for skipped in &mut plan.skipped {
        if let SkipReason::Disabled(_) | SkipReason::Redirected(_) = skipped.reason {
            let identity = Identity::of(&skipped.source);
            if let Some(winner) = plan
                .plugins
                .iter()
                .find(|it| Identity::of(&it.source) == identity)
            {
                skipped.reason = SkipReason::Duplicate(winner.origin.clone());
            }
        }
    }
}

/// Of the main checkout, only what the worktree lacks is reported or installed.
pub(crate) fn forget_twins(plan: &mut Plan, checkouts: &Checkouts) {
    let plugins = plan
        .plugins
        .iter()
        .map(|it| (it.source.clone(), &it.origin));
    let tools = (plan.tools.iter()).map(|it| (Source::File(it.path.clone()), &it.origin));
    let skipped = plan
        .skipped
        .iter()
        .map(|it| (it.source.clone(), &it.origin));
    let own: HashMap<_, _> = (skipped.chain(plugins).chain(tools))
        .filter(|(_, origin)| !checkouts.lends(origin))
        .map(|(source, origin)| (Identity::of(&source), origin.clone()))
        .collect();
    for skipped in &mut plan.skipped {
        if checkouts.lends(&skipped.origin)
            && let Some(origin) = own.get(&Identity::of(&skipped.source))
        {
            skipped.reason = SkipReason::Duplicate(origin.clone());
        }
    }

    let tools = plan.tools.iter().map(|tool| &*tool.path);
    let lends_code = loaded_files(plan)
        .chain(tools)
        .any(|it| checkouts.is_in_main(it));
    (plan.install_dirs).retain(|dir| lends_code || !checkouts.is_in_main(dir));
}

fn loaded_files(plan: &Plan) -> impl Iterator<Item = &Path> {
    plan.plugins
        .iter()
        .filter_map(|plugin| match &plugin.source {
            Source::File(path) => Some(&**path),
            Source::Package(_) => None,
        })
}
