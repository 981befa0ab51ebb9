//! The places that OpenCode looks in, in load order.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::{Environment, Error, Origin, OriginKind, Pin, files};

const CONFIG_NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const GLOBAL_NAMES: [&str; 3] = ["config.json", CONFIG_NAMES[0], CONFIG_NAMES[1]];
const NAMED_FILE: &str = "OPENCODE_CONFIG";
const NAMED_FOLDER: &str = "OPENCODE_CONFIG_DIR";
pub(crate) const INLINE: &str = "OPENCODE_CONFIG_CONTENT";

/// One step of discovery.
pub(crate) enum Step {
    /// The global config files, of which the last plugin list replaces the others.
    GlobalConfigs([PathBuf; 3]),
    /// A config file that may exist.
    Config(OriginKind, PathBuf),
    /// The file that the user named in `OPENCODE_CONFIG`.
    NamedConfig(PathBuf),
    /// A folder that may hold `plugins/`, `tools/` and a `package.json`.
    Folders(OriginKind, PathBuf),
    /// A folder whose configs count, of this kind.
    ConfigFolder(OriginKind, PathBuf),
    /// The text of `OPENCODE_CONFIG_CONTENT`.
    Inline,
    /// The plugins that the embedding program names.
    Program,
}

/// The real path of the project that `directory` is in: the root of its git checkout, or itself
/// outside git. This is the folder to trust.
///
/// # Errors
///
/// If `directory` is not an existing folder.
pub fn project_root(directory: impl AsRef<Path>) -> Result<PathBuf, Error> {
    let directory = files::real_dir(directory.as_ref())?;
    Ok(git_root(&directory).unwrap_or(&directory).to_owned())
}

/// In a linked worktree or a submodule, `.git` is a file.
pub(crate) fn git_root(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|dir| dir.join(".git").exists())
}

/// `directory` and its parents, up to the git root or, outside git, all of them.
pub(crate) fn project_dirs<'a>(directory: &'a Path, worktree: Option<&Path>) -> Vec<&'a Path> {
    let inside = |dir: &&Path| worktree.is_none_or(|root| dir.starts_with(root));
    directory.ancestors().take_while(inside).collect()
}

/// The usual global folder, if `XDG_CONFIG_HOME` names another.
pub(crate) fn abandoned_global(environment: &Environment) -> Option<PathBuf> {
    let usual = environment.home().join(".config/opencode");
    let actual = environment.config_dir().join("opencode");
    (!files::real_path(&actual).starts_with(files::real_path(&usual))).then_some(usual)
}

/// The variable that brought in `origin`, if one did.
pub(crate) fn variable_behind(
    origin: &Origin,
    directory: &Path,
    environment: &Environment,
) -> Option<&'static str> {
    let named_file = (environment.var(NAMED_FILE)).map(|it| files::resolve(directory, it));
    match origin.kind {
        OriginKind::CustomConfig if origin.file == named_file => Some(NAMED_FILE),
        OriginKind::CustomConfig | OriginKind::CustomFolder => Some(NAMED_FOLDER),
        OriginKind::InlineConfig => Some(INLINE),
        _ => None,
    }
}

/// Every step for `directory`, whose [`project_dirs`] are `upward`.
pub(crate) fn steps(
    directory: &Path,
    upward: &[&Path],
    environment: &Environment,
    pin: Option<&Pin>,
) -> Vec<Step> {
    use OriginKind as Kind;
    let named = |variable| Some(files::resolve(directory, environment.var(variable)?));
    let configs = |kind, dir: &Path| CONFIG_NAMES.map(|name| Step::Config(kind, dir.join(name)));

    let global = environment.config_dir().join("opencode");
    let mut steps = vec![
        Step::ConfigFolder(Kind::GlobalConfig, global.clone()),
        Step::GlobalConfigs(GLOBAL_NAMES.map(|it| global.join(it))),
    ];
    steps.extend(named(NAMED_FILE).map(Step::NamedConfig));
    // Whoever works inside the global folder has had its config read already.
    let real_global = files::real_path(&global);
    for dir in upward.iter().rev().filter(|dir| **dir != real_global) {
        steps.extend(configs(Kind::ProjectConfig, dir));
    }
    steps.push(Step::Folders(Kind::GlobalFolder, global));

    let home = environment.home().join(".opencode");
    let mut users = vec![(home, Kind::GlobalConfig, Kind::GlobalFolder)];
    users.extend(named(NAMED_FOLDER).map(|it| (it, Kind::CustomConfig, Kind::CustomFolder)));
    // A new link to a folder of the user's must not put an approved one out of the way.
    let real_path = |dir: &Path| {
        let approved = pin.filter(|_| dir.is_symlink()).map(|it| it.locate(dir));
        approved
            .filter(|it| it.exists())
            .unwrap_or_else(|| files::real_path(dir))
    };
    // The walk upward can pass through a folder of the user's, which stays the user's.
    let projects = upward.iter().map(|dir| {
        let dir = dir.join(".opencode");
        let real = real_path(&dir);
        let own = users.iter().find(|it| files::real_path(&it.0) == real);
        own.cloned()
            .unwrap_or((dir, Kind::ProjectConfig, Kind::ProjectFolder))
    });
    let mut seen = HashSet::from([real_global]);
    for (dir, config_kind, folder_kind) in projects.chain(users.iter().cloned()) {
        if seen.insert(real_path(&dir)) {
            steps.push(Step::ConfigFolder(config_kind, dir.clone()));
            steps.extend(configs(config_kind, &dir));
            steps.push(Step::Folders(folder_kind, dir));
        }
    }

    // Nothing loads from there. It is read to say what the variable has left behind.
    if let Some(dir) = abandoned_global(environment)
        && !seen.contains(&files::real_path(&dir))
    {
        steps.push(Step::ConfigFolder(Kind::GlobalConfig, dir.clone()));
        steps.extend(GLOBAL_NAMES.map(|it| Step::Config(Kind::GlobalConfig, dir.join(it))));
        steps.push(Step::Folders(Kind::GlobalFolder, dir));
    }

    steps.extend([Step::Inline, Step::Program]);
    if let Some(dir) = &environment.managed_dir {
        steps.push(Step::ConfigFolder(Kind::ManagedConfig, dir.clone()));
        steps.extend(configs(Kind::ManagedConfig, dir));
    }
    steps
}
