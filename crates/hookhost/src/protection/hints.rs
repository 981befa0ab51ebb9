//! What a script may change, where it cannot be followed. Asking about every such script would
//! cover much everyday work, so only those count that name a protected file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hookhost_bus::commands::{Command, Script, resolve};

use super::vault::{Protected, Vault};
use super::words::{is_among, words};

/// They look at their operands, which are not among their `reads`.
const LOOKERS: &str =
    "ls dir find stat file test [ hookhost Get-ChildItem Get-Content Select-String Test-Path";
/// They print the names of files.
const LISTERS: &str = "ls dir find stat file grep egrep fgrep rg ag ack git Get-ChildItem";
/// Each word is tried in each folder, so a long script must not bring many of both.
const MAX_FOLDERS: usize = 16;

pub(super) fn suspected(vault: &Vault, script: &Script, text: &str) -> Option<Protected> {
    if script.complete && script.unplaced_writes.is_empty() {
        return None;
    }
    let folders = script.commands.iter().filter_map(|it| it.cwd.as_deref());
    let folders = BTreeSet::from_iter(folders.map(Path::new)).into_iter();
    let usual = (script.cwd.iter().map(Path::new)).chain(vault.roots.iter().map(PathBuf::as_path));
    let folders = folders.take(MAX_FOLDERS).chain(usual).collect();
    let guesses = Guesses { vault, folders };
    let mut is_blind = !script.complete;
    for file in &script.unplaced_writes {
        let end = known_end(file);
        is_blind |= end.is_empty();
        if let Some(found) = guesses.by_variable(file).or_else(|| guesses.of(end)) {
            return Some(found);
        }
    }
    is_blind.then(|| guesses.in_text(script, text))?
}

/// What follows the last part of a path that is known only at run time.
fn known_end(path: &str) -> &str {
    match path.rfind(['$', '`', ')', '}']) {
        Some(at) => path[at..].split_once('/').map_or("", |(_, end)| end),
        None => path,
    }
}

fn looked_at_by(command: &Command) -> Vec<String> {
    let mut files = command.reads.clone();
    if is_among(&command.program, LOOKERS) {
        let place = |it: &String| resolve(command.cwd.as_deref(), &it.replace('\\', "/"));
        files.extend(command.args.iter().filter_map(place));
    }
    files
}

struct Guesses<'a> {
    vault: &'a Vault,
    /// Where a relative path most likely starts.
    folders: BTreeSet<&'a Path>,
}

impl Guesses<'_> {
    /// For `$NAME/file`. The agent's shell has most of its variables from where we have ours.
    fn by_variable(&self, path: &str) -> Option<Protected> {
        let (name, rest) = path.strip_prefix('$')?.split_once('/')?;
        let folder = self.vault.environment.var(name.trim_matches(['{', '}']))?;
        self.vault
            .around(Path::new(&resolve(folder.to_str(), rest)?))
    }

    /// For a path whose start is missing.
    fn of(&self, end: &str) -> Option<Protected> {
        let environment = &self.vault.environment;
        let from = |folder: &Path, way| resolve(folder.to_str(), way).map(PathBuf::from);
        if let Some(rest) = end.strip_prefix("~/") {
            return self.vault.around(&from(environment.home(), rest)?);
        }
        let way = Some(end.trim_start_matches('/')).filter(|it| !it.is_empty())?;
        let absolute = resolve(None, end).map(PathBuf::from);
        let mut near = (self.folders.iter().map(|it| from(it, way))).chain([absolute]);
        near.find_map(|it| self.vault.around(&it?)).or_else(|| {
            let users = [
                environment.home().to_owned(),
                environment.config_dir(),
                environment.data_dir(),
                environment.state_dir(),
                environment.cache_dir(),
            ];
            // By itself, a name such as `hookhost` or `.cache/` is seldom one of our folders.
            let names = way.split('/').filter(|it| !matches!(*it, "" | "." | ".."));
            let is_a_way = names.count() > 1;
            let mut far = users.iter().filter(|_| is_a_way);
            far.find_map(|it| self.vault.around(&from(it, way)?))
        })
    }

    /// A protected file that `text` names more often than its known commands look at it.
    fn in_text(&self, script: &Script, text: &str) -> Option<Protected> {
        // What a listing or a search prints may be what `xargs` changes.
        let may_feed =
            |it: &Command| !script.unplaced_writes.is_empty() && is_among(&it.program, LISTERS);
        let lookers = script.commands.iter().filter(|it| !may_feed(it));
        let mut looked_at = Vec::from_iter(lookers.flat_map(looked_at_by));
        let mut text = text.replace('\\', "/");
        // These paths may hold spaces, at which words end.
        let (root, home) = (&self.vault.roots[0], self.vault.environment.home());
        for (folder, short) in [(&**root, "./"), (home, "~/")] {
            if folder.parent().is_some() {
                text = text.replace(&format!("{}/", folder.display()), short);
            }
        }
        let mut harmless = BTreeSet::new();
        let mut paths = words(&text).filter(|it| it.contains(['.', '/']));
        paths.find_map(|word| {
            let found = (!harmless.contains(word)).then(|| self.of(known_end(word)))?;
            let Some(found) = found else {
                harmless.insert(word);
                return None;
            };
            let way = word.trim_start_matches("~/").trim_start_matches("./");
            match looked_at.iter().position(|it| Path::new(it).ends_with(way)) {
                Some(look) => drop(looked_at.swap_remove(look)),
                None => return Some(found),
            }
            None
        })
    }
}
