//! What git would change beyond a command's `writes`. A pull, or a checkout of the whole tree, is
//! everyday work and is left alone.

use std::path::{Path, PathBuf};
use std::process::{self, Stdio};

use hookhost_bus::commands::{Command, resolve};

use super::vault::{Protected, Vault};
use super::words::{is_among, matches};

/// With one of these, `git stash` takes nothing out of the tree.
const NOT_STASHING: &str = "show list pop apply drop clear branch create store";

pub(super) fn changed(vault: &Vault, command: &Command) -> Option<Protected> {
    let operands = (command.program == "git").then(|| command.operands())?;
    let (&verb, named) = operands.split_first()?;
    let folder = folder_of(command, verb)?;
    let paths = |words: &[&str]| {
        let placed = words.iter().filter_map(|it| resolve(Some(&folder), it));
        Vec::from_iter(placed.flat_map(|it| matches(&it)))
    };
    let any_named = || paths(named).iter().find_map(|it| vault.around(it));
    let has = |flags: &[&str]| command.has_flag(flags);
    match verb {
        "clean" if !has(&["-n", "--dry-run"]) => any_named().or_else(|| {
            let places = paths(if named.is_empty() { &["."] } else { named });
            untracked(vault, &folder, &places, has(&["-x", "-X"]))
        }),
        "stash" if !named.first().is_some_and(|it| is_among(it, NOT_STASHING)) => {
            let takes_ignored = has(&["-a", "--all"]);
            let takes_untracked = takes_ignored || has(&["-u", "--include-untracked"]);
            any_named().or_else(|| {
                takes_untracked
                    .then(|| untracked(vault, &folder, &vault.roots[..1], takes_ignored))?
            })
        }
        "init" => {
            let places = paths(if named.is_empty() { &["."] } else { named });
            places.iter().find_map(|it| vault.fenced(it))
        }
        "restore" if has(&["-W", "--worktree"]) => any_named(),
        "checkout" | "checkout-index" | "merge-file" | "clone" | "worktree" | "submodule" => {
            any_named().or_else(|| (verb == "clone").then(|| vault.at(Path::new(&folder)))?)
        }
        _ => None,
    }
}

/// Where git works, after each `-C`.
fn folder_of(command: &Command, verb: &str) -> Option<String> {
    let own_options = command.args.split(|it| it == verb).next()?;
    let moves = own_options.windows(2).filter(|pair| pair[0] == "-C");
    moves.fold(command.cwd.clone(), |at, pair| {
        resolve(at.as_deref(), &pair[1])
    })
}

/// A protected file in `places` that is not committed, as guards and hook settings often are not.
fn untracked(
    vault: &Vault,
    folder: &str,
    places: &[PathBuf],
    or_ignored: bool,
) -> Option<Protected> {
    let mut files = Vec::from_iter(places.iter().flat_map(|it| vault.under(it)).map(|it| it.0));
    files.retain(|it| it.path.exists());
    let first = *files.first()?;
    // A file system monitor is the only program that a repository could have this command start.
    let listing = process::Command::new("git")
        .args([
            "-C",
            folder,
            "-c",
            "core.fsmonitor=false",
            "--literal-pathspecs",
        ])
        .args(["ls-files", "-z", "--others"])
        .args((!or_ignored).then_some("--exclude-standard"))
        .arg("--")
        .args(files.iter().map(|it| &it.path))
        .stdin(Stdio::null())
        .output();
    let Some(listing) = listing.ok().filter(|it| it.status.success()) else {
        return Some(first.clone());
    };
    let names = String::from_utf8_lossy(&listing.stdout);
    let name = names.split_terminator('\0').next()?;
    vault.within(Path::new(&resolve(Some(folder), name)?))
}
