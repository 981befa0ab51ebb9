//! The licences of the crates that go into a binary.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace;

const NOTICE_PREFIXES: [&str; 6] = [
    "copying",
    "copyright",
    "licence",
    "license",
    "notice",
    "unlicense",
];
const SOURCE_EXTENSIONS: [&str; 8] = ["c", "h", "js", "json", "py", "rs", "sh", "ts"];

const PREFACE: &str = "\
hookhost is built from the crates below, each the copyright of its authors. After the list come
the licence texts and notices that they ship, those of bundled C libraries included. A crate that
ships none is used under the standard text of the licence it names; for MIT and Apache-2.0, those
terms are in LICENSE-MIT and LICENSE-APACHE. Each crate's source is published on its registry.
";

/// A list of every crate that `package` needs on `target`, then each distinct licence text once.
pub(crate) fn third_party(package: &str, target: &str) -> Result<String> {
    let metadata = workspace::metadata(&["--locked", "--filter-platform", target])?;
    let needed = needed_by(package, &metadata)?;

    let mut document = format!("{PREFACE}\n");
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    for package in items(&metadata["packages"]) {
        if package["source"].is_null() || !needed.contains(text(&package["id"])) {
            continue;
        }
        let name = format!("{} {}", text(&package["name"]), text(&package["version"]));
        let folder = Path::new(text(&package["manifest_path"])).with_file_name("");
        let mut files = workspace::files_under(&folder)?;
        let declared = package["license_file"].as_str().map(|it| folder.join(it));
        files.retain(|file| is_notice(file) || Some(file) == declared.as_ref());

        let licence = package["license"].as_str();
        ensure!(
            licence.is_some() || !files.is_empty(),
            "{name} has no licence"
        );
        let authors: Vec<_> = items(&package["authors"]).map(text).collect();
        let mut facts = vec![licence.unwrap_or("see its text")];
        facts.extend(authors.into_iter().chain(package["repository"].as_str()));
        writeln!(document, "{name}: {}", facts.join("; "))?;

        for file in files {
            let content = String::from_utf8_lossy(&std::fs::read(&file)?).replace("\r\n", "\n");
            let user = format!("{name}: {}", file.strip_prefix(&folder)?.display());
            texts.entry(content.trim().into()).or_default().insert(user);
        }
    }

    let mut sections: Vec<_> = texts.iter().map(|(text, users)| (users, text)).collect();
    sections.sort();
    for (users, content) in sections {
        let users = Vec::from_iter(users.iter().map(String::as_str)).join("\n");
        write!(document, "\n{:=<80}\n{users}\n{:-<80}\n{content}\n", "", "")?;
    }
    Ok(document)
}

/// The ids of all that `package` depends on. Build dependencies count, because the engine's
/// snapshot carries their JavaScript.
fn needed_by<'a>(package: &str, metadata: &'a Value) -> Result<BTreeSet<&'a str>> {
    let start = items(&metadata["packages"]).find(|it| it["name"] == package);
    let start = start.with_context(|| format!("there is no package {package}"))?;
    let nodes: HashMap<_, _> = items(&metadata["resolve"]["nodes"])
        .map(|node| (text(&node["id"]), node))
        .collect();

    let mut needed = BTreeSet::new();
    let mut queue = vec![text(&start["id"])];
    while let Some(id) = queue.pop() {
        if needed.insert(id) {
            let ships = |dep: &&Value| items(&dep["dep_kinds"]).any(|it| it["kind"] != "dev");
            queue.extend(
                items(&nodes[id]["deps"])
                    .filter(ships)
                    .map(|dep| text(&dep["pkg"])),
            );
        }
    }
    Ok(needed)
}

fn is_notice(file: &Path) -> bool {
    let name = file
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let extension = file.extension().unwrap_or_default();
    NOTICE_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
        && !SOURCE_EXTENSIONS.iter().any(|source| extension == *source)
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn text(string: &Value) -> &str {
    string.as_str().unwrap_or_default()
}
