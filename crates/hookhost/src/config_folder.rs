//! What in a config folder bears on plugins. Its agents, commands, plans and tests do not.

use std::path::{Path, PathBuf};

pub(crate) const NAME: &str = ".opencode";
pub(crate) const CODE: [&str; 4] = ["plugin", "plugins", "tool", "tools"];
/// These count in any folder of a project too.
pub(crate) const CONFIGS: [&str; 2] = ["opencode.json", "opencode.jsonc"];
pub(crate) const OTHER_FILES: [&str; 7] = [
    "hookhost.json",
    "hookhost.jsonc",
    "hookhost.lock",
    "package.json",
    "package-lock.json",
    "tsconfig.json",
    ".npmrc",
];
pub(crate) const PACKAGES: &str = "node_modules";

/// Those of one folder of a project, but for its packages.
pub(crate) fn paths_in(folder: &Path) -> Vec<PathBuf> {
    let names = CODE.iter().chain(&CONFIGS).chain(&OTHER_FILES);
    let inner = names.map(|name| folder.join(NAME).join(name));
    inner.chain(CONFIGS.map(|name| folder.join(name))).collect()
}
