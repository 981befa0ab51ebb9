//! Which files outside the project are an isolated plugin's own code, and so are its to read.
//!
//! Its imports cannot decide that alone, since it could name any file in one.

use std::path::{Path, PathBuf};

use crate::config_folder::{CODE, CONFIGS, PACKAGES};
use crate::guards::version::Isolation;
use crate::imports::{is_script, local_closure};

/// The engine looks for these in each folder above a module.
const BESIDE: [&str; 4] = [PACKAGES, "package.json", "tsconfig.json", "jsconfig.json"];

pub(super) fn of(entry: &Path, isolation: &Isolation, home: &Path) -> Vec<PathBuf> {
    let Ok(entry) = entry.canonicalize() else {
        return Vec::new();
    };
    let beside = (entry.ancestors().skip(1)).flat_map(|folder| BESIDE.map(|it| folder.join(it)));
    // A link could lead anywhere, and a project's author can ship one.
    let is_what_it_seems = |path: &PathBuf| {
        (path.canonicalize()).is_ok_and(|real| {
            real.file_name() == path.file_name() && (!path.is_symlink() || real.is_dir())
        })
    };
    let mut code = Vec::from_iter(beside.filter(is_what_it_seems));
    match &isolation.root {
        Some(root) => code.push(root.clone()),
        None => code.extend(around(&entry, home)),
    }
    code.extend(is_script(&entry).then_some(entry));
    code
}

/// For a file that is in no installed package: its folder of plugins or its own package, and the
/// scripts that it imports from nearby.
fn around(entry: &Path, home: &Path) -> Vec<PathBuf> {
    let home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
    let is_of_plugins = |folder: &Path| CODE.iter().any(|it| folder.ends_with(it));
    // Configs hold keys.
    let is_shared = |folder: &Path| {
        home.starts_with(folder)
            || folder.ends_with("opencode")
            || (CONFIGS.iter()).any(|it| folder.join(it).exists())
    };
    let own = (entry.ancestors().skip(1).take_while(|it| !is_shared(it)))
        .find(|it| is_of_plugins(it) || it.join("package.json").is_file());
    let nearby = match own {
        Some(folder) if is_of_plugins(folder) => folder.parent(),
        own => own.or(entry.parent()),
    };
    let is_nearby =
        |file: &PathBuf| is_script(file) && nearby.is_some_and(|it| file.starts_with(it));
    let imports = local_closure(&[entry.to_owned()]).into_iter();
    let imports = imports
        .filter_map(|it| it.canonicalize().ok())
        .filter(is_nearby);
    imports.chain(own.map(Path::to_owned)).collect()
}
