//! What `setup --remove` does beyond the agents' settings.

use std::fs;
use std::path::{Path, PathBuf};

use hookhost::discovery::project_root;

use super::Args;
use super::job::Job;
use super::ledger::Ledger;
use crate::agents::program;
use crate::agents::settings::Places;
use crate::agents::target::Target;
use crate::commands::stop;

/// The outcome of removing every agent.
#[derive(Default)]
pub(super) struct Removal {
    pub(super) stopped: usize,
    pub(super) deleted_program: bool,
    /// Files that still have our hooks. They may be committed, so they are left to their projects.
    pub(super) elsewhere: Vec<PathBuf>,
}

/// The files for an agent that `setup` wrote in this project, in whichever folder it was run.
pub(super) fn noted_files(target: Target, places: &Places, ledger: &Ledger) -> Vec<PathBuf> {
    let is_here = |file: &&Path| {
        let root = file.parent().and_then(|it| project_root(it).ok());
        file.ends_with(target.project_file()) && root.as_ref() == Some(&places.root)
    };
    ledger.files().filter(is_here).map(Path::to_owned).collect()
}

pub(super) fn prune_folders(jobs: &[Job], places: &Places, ledger: &Ledger) {
    let changes = jobs.iter().flat_map(Job::all_changes);
    let deleted = changes.filter(|it| it.is_needed()).map(|it| &*it.file);
    let limits = [places.environment.home(), &places.root, &places.folder];
    for file in deleted.chain(ledger.files()).filter(|it| !it.exists()) {
        ledger.prune(file, &limits);
    }
}

/// Stops the hosts and, once no hook is known to need the program, clears up after it.
pub(super) fn finish(
    jobs: &[Job],
    args: &Args,
    places: &Places,
    ledger: &mut Ledger,
) -> miette::Result<Removal> {
    let changes = Vec::from_iter(jobs.iter().flat_map(Job::all_changes));
    let is_done = |file: &Path| changes.iter().any(|it| it.file == file);
    let has_hooks = |file: &&Path| {
        let text = fs::read_to_string(file).unwrap_or_default();
        Target::all().any(|target| target.is_named_in(&text))
    };
    let elsewhere = ledger.files().filter(|it| !is_done(it)).filter(has_hooks);
    let mut removal = Removal {
        elsewhere: elsewhere.map(Path::to_owned).collect(),
        ..Removal::default()
    };
    if args.dry_run {
        return Ok(removal);
    }
    ledger.retain(|file| file.exists() && !is_done(file));
    ledger.save();
    let environment = &places.environment;
    removal.stopped = stop::all_hosts(environment)?;
    if removal.elsewhere.is_empty() && jobs.iter().all(Job::is_done) {
        removal.deleted_program = program::discard(environment)?;
    }
    let [state, data] =
        [environment.state_dir(), environment.data_dir()].map(|it| it.join("hookhost"));
    sweep(&state, true);
    // Below this are plugins' storage and approved copies, where an empty file means something.
    sweep(&data, false);
    for gone in [state, data, program::kept_path(environment)] {
        ledger.prune(&gone, &[environment.home()]);
    }
    Ok(removal)
}

/// Deletes the empty files in a folder of ours, which are locks and marks, and then the folder if
/// that was all.
fn sweep(folder: &Path, is_deep: bool) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(facts) if facts.is_dir() && is_deep => sweep(&entry.path(), true),
            Ok(facts) if !facts.is_dir() && facts.len() == 0 => drop(fs::remove_file(entry.path())),
            _ => {}
        }
    }
    let _not_empty = fs::remove_dir(folder);
}
