//! Where hooks find this program.
//!
//! A program from npm is no good to them where it lies. The `hookhost` on the `PATH` is a Node
//! script, and the native program's path holds a platform and often a version, in a folder that
//! `npm ci` or a cleared cache takes away. So `setup` keeps it in a place of its own.

use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use hookhost::discovery::Environment;
use miette::{Context, IntoDiagnostic};

use super::settings::Places;
use crate::terminal::short_path;

/// The same for every user and platform, whatever `XDG_DATA_HOME` is, so that a team can commit it.
pub(crate) const KEPT: &str = "~/.local/share/hookhost/bin/hookhost";

pub(crate) fn kept_path(environment: &Environment) -> PathBuf {
    environment.home().join(KEPT.trim_start_matches("~/"))
}

/// The real path of this program.
pub(crate) fn current() -> miette::Result<PathBuf> {
    let found = env::current_exe().and_then(fs::canonicalize);
    found.into_diagnostic().context("cannot find this program")
}

pub(crate) fn is_from_npm(program: &Path) -> bool {
    program.iter().any(|part| part == "node_modules")
}

/// Whether `path` leads to npm's Node script rather than to the program behind it.
pub(crate) fn is_launcher(path: &Path) -> bool {
    (path.canonicalize()).is_ok_and(|it| it.ends_with("hookhost/bin/hookhost.js"))
}

/// The file that a hook starts by this `name`.
pub(crate) fn find(name: &str, places: &Places) -> Option<PathBuf> {
    let path = match name {
        KEPT => kept_path(&places.environment),
        path if path.contains('/') => places.folder.join(path),
        name => places.program(name)?,
    };
    path.is_file().then_some(path)
}

/// What hooks are to call this program.
pub(crate) fn name(places: &Places) -> miette::Result<PathBuf> {
    let program = current()?;
    let leads_here = |path: PathBuf| path.canonicalize().is_ok_and(|it| it == program);
    Ok(if is_from_npm(&program) {
        KEPT.into()
    } else if places.program("hookhost").is_some_and(leads_here) {
        // The bare name lets a team share the file, and outlives an upgrade that moves the program.
        "hookhost".into()
    } else if leads_here(kept_path(&places.environment)) {
        KEPT.into()
    } else {
        program
    })
}

/// Puts this program at [`KEPT`], and says whether that changed anything.
pub(crate) fn keep(environment: &Environment) -> miette::Result<bool> {
    let kept = kept_path(environment);
    let placed = place(&current()?, &kept).into_diagnostic();
    placed.with_context(|| format!("cannot put this program at {}", short_path(&kept)))
}

/// Takes away what [`keep`] put there, and says whether there was anything.
pub(crate) fn discard(environment: &Environment) -> miette::Result<bool> {
    let kept = kept_path(environment);
    match fs::remove_file(&kept) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => (removed.map(|()| true).into_diagnostic())
            .with_context(|| format!("cannot delete {}", short_path(&kept))),
    }
}

/// Whether two files hold the same program.
pub(crate) fn is_same(one: &Path, other: &Path) -> io::Result<bool> {
    Ok(one.canonicalize()? == other.canonicalize()?
        || (one.metadata()?.len() == other.metadata()?.len() && fs::read(one)? == fs::read(other)?))
}

fn place(program: &Path, kept: &Path) -> io::Result<bool> {
    let is_linked = is_upgraded_in_place(program);
    let is_there = match kept.canonicalize() {
        Err(_) => false,
        Ok(real) if is_linked => real == program,
        Ok(_) => !kept.is_symlink() && is_same(kept, program)?,
    };
    if is_there {
        return Ok(false);
    }
    let folder = kept.parent().unwrap_or(kept);
    fs::create_dir_all(folder)?;
    // Swapped whole, since a hook may start it meanwhile.
    let draft = tempfile::Builder::new().make_in(folder, |draft| match is_linked {
        true => symlink(program, draft),
        false => fs::copy(program, draft).map(drop),
    })?;
    draft.persist(kept)?;
    Ok(true)
}

/// Whether the next release will have the same path, so that a link follows the upgrade. Among
/// packages, that holds only for `npm install --global`, which uses `PREFIX/lib/node_modules`.
fn is_upgraded_in_place(program: &Path) -> bool {
    let is_global = |folder: &Path| {
        let prefix = folder.ancestors().nth(2);
        folder.ends_with("lib/node_modules")
            && prefix.is_some_and(|it| it.join("bin/hookhost").is_symlink())
    };
    !is_from_npm(program) || program.ancestors().any(is_global)
}
