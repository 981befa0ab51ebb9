//! What a script may change, where it cannot be followed. Asking about every such script would
//! cover much everyday work, so only those count that name a protected file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hookhost_bus::commands::{Script, resolve};

use super::shell::is_among;
use super::vault::{Protected, Vault};

/// They look at their operands, which are not among their `reads`.
const LOOKERS: &str = "ls dir stat file test [ Get-ChildItem Get-Content Select-String Test-Path";

pub(super) fn suspected(vault: &Vault, script: &Script, text: &str) -> Option<Protected> {
    if script.complete && script.unplaced_writes.is_empty() {
        return None;
    }
    let folders = script
        .commands
        .iter()
        .map(|it| &it.cwd)
        .chain([&script.cwd]);
    let folders = folders.flatten().map(Path::new);
    let guesses = Guesses {
        vault,
        folders: folders
            .chain(vault.roots.iter().map(PathBuf::as_path))
            .collect(),
    };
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

/// The runs of `text` that could be a path or a word of a command, in whatever language.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_break = |c: char| c.is_whitespace() || "\"'`()[]{}<>|&;,:=".contains(c);
    text.split(is_break).filter(|it| !it.is_empty())
}

/// What follows the last part of a path that is known only at run time.
fn known_end(path: &str) -> &str {
    match path.rfind(['$', '`', ')', '}']) {
        Some(at) => path[at..].split_once('/').map_or("", |(_, end)| end),
        None => path,
    }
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
        let mut near = (self.folders.iter()).flat_map(|it| [from(it, end), from(it, way)]);
        near.find_map(|it| self.vault.around(&it?)).or_else(|| {
            let users = [
                environment.home().to_owned(),
                environment.config_dir(),
                environment.data_dir(),
                environment.state_dir(),
                environment.cache_dir(),
            ];
            // By itself, a word such as `hookhost` is seldom one of our folders.
            let mut far = users.iter().filter(|_| way.contains('/'));
            far.find_map(|it| self.vault.at(&from(it, way)?))
        })
    }

    /// A protected file that `text` names more often than its known commands look at it.
    fn in_text(&self, script: &Script, text: &str) -> Option<Protected> {
        let mut looked_at = Vec::new();
        // What a listing or a search prints may be what `xargs` changes.
        for command in script
            .commands
            .iter()
            .filter(|_| script.unplaced_writes.is_empty())
        {
            looked_at.extend(command.reads.iter().cloned());
            if is_among(&command.program, LOOKERS) {
                let place = |it: &String| resolve(command.cwd.as_deref(), &it.replace('\\', "/"));
                looked_at.extend(command.args.iter().filter_map(place));
            }
        }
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
