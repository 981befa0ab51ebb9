//! What a script may import, told from its text, so that nothing has to run.
//!
//! Loading would not tell: a hook can import a file when it first needs it. This errs towards too
//! much, and takes an import in a comment for a real one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::config_folder::PACKAGES;
use crate::scripts::find_import;

pub(crate) const SCRIPT_ENDINGS: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

macro_rules! pattern {
    ($name:ident, $text:literal) => {
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).expect("it is valid"));
    };
}

// An import of types comes first, so that its `from` is used up.
pattern!(
    IMPORT,
    r#"(?x-u) \b(?:import|export) \s+ type \s* \{[\w\s,$]*\} \s* from
       | (?: \b(?:from|import) | \b(?:import|require|resolve) \s* \( | "extends" \s* : \s* \[? )
         \s* (?: /\* [[:ascii:]]*? \*/ \s* )? ["'`] ((?u:[^"'`\n])+)"#
);
pattern!(
    COMPUTED_IMPORT,
    r#"(?-u:\b)(?:import|require)\s*\(\s*(?:[^"'`\s]|`[^`]*\$\{|["'][^"'\n]*["']\s*\+)"#
);
pattern!(
    OWN_PATH,
    r"import\.meta\.(?:dir|file|path|url)|__dirname|__filename|\}\s*=\s*import\.meta"
);
pattern!(
    LITERALS_IN_A_ROW,
    r#"(?:["'][^"',\n]+["']\s*,\s*)+["'][^"',\n]+["']"#
);
pattern!(LITERAL, r#"["'`}]([^"'`\n${}]{1,200})"#);

pub(crate) fn is_script(path: &Path) -> bool {
    (path.extension()).is_some_and(|ending| SCRIPT_ENDINGS.iter().any(|it| ending == *it))
}

/// Whether it is the user's own, and not part of a package.
pub(crate) fn is_local(path: &Path) -> bool {
    !path.iter().any(|part| part == PACKAGES)
}

/// What is written out after `from`, `import` or `require`, or a `tsconfig.json`'s `extends`.
pub(crate) fn specifiers(text: &str) -> impl Iterator<Item = &str> {
    (IMPORT.captures_iter(text)).filter_map(|it| Some(it.get(1)?.as_str()))
}

/// Whether it imports a file whose name it works out.
pub(crate) fn computes_imports(text: &str) -> bool {
    COMPUTED_IMPORT.is_match(text)
}

/// Whether it asks where its own file is.
pub(crate) fn uses_own_path(text: &str) -> bool {
    OWN_PATH.is_match(text)
}

/// Every string, and every fixed part of a template, among much that is neither. Strings in a row,
/// as `join` takes them, also count as one path.
pub(crate) fn literals(text: &str) -> BTreeSet<String> {
    let single = (LITERAL.captures_iter(text)).filter_map(|it| Some(it.get(1)?.as_str().into()));
    let joined = LITERALS_IN_A_ROW.find_iter(text).map(|row| {
        let parts = row.as_str().split(['"', '\'']).skip(1).step_by(2);
        Vec::from_iter(parts).join("/")
    });
    single.chain(joined).collect()
}

/// These files, and all local ones that they name in imports, however deep.
pub(crate) fn local_closure(files: &[PathBuf]) -> BTreeSet<PathBuf> {
    let (mut found, mut pending) = (BTreeSet::new(), files.to_vec());
    while let Some(file) = pending.pop() {
        if found.insert(file.clone()) && is_script(&file) && file.is_file() {
            let bytes = std::fs::read(&file).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let imports = specifiers(&text).flat_map(|it| find_import(it, &file));
            pending.extend(imports.filter(|it| is_local(it)));
        }
    }
    found
}
