//! The parts of `tsconfig.json` that change how a file is found or run.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::content::decode;
use crate::exports::best_match;

/// Bounds a chain of `extends`, which may be circular.
const MAX_FILES: usize = 32;

/// The options that change the JavaScript made from a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CompilerOptions {
    pub(crate) experimental_decorators: Option<bool>,
    pub(crate) emit_decorator_metadata: Option<bool>,
    pub(crate) jsx: Option<String>,
    pub(crate) jsx_factory: Option<String>,
    pub(crate) jsx_fragment_factory: Option<String>,
    pub(crate) jsx_import_source: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct TsConfig {
    pub(crate) options: CompilerOptions,
    base_url: Option<PathBuf>,
    paths: Map<String, Value>,
    /// The folder of the file that set `paths`.
    paths_folder: PathBuf,
}

impl TsConfig {
    /// Reads the configuration in `folder`, if there is one. A broken file counts as empty.
    pub(crate) fn read(folder: &Path) -> Option<Self> {
        let file = ["tsconfig.json", "jsconfig.json"]
            .map(|name| folder.join(name))
            .into_iter()
            .find(|file| file.is_file())?;
        let mut config = Self::default();
        let mut options = Map::new();
        // The file first, then what it extends, last to first: the first value seen wins.
        let mut pending = vec![file];
        for _ in 0..MAX_FILES {
            let Some(file) = pending.pop() else { break };
            let (Some(mut json), Some(folder)) = (read_jsonc(&file), file.parent()) else {
                continue;
            };
            let bases = match json.remove("extends") {
                Some(Value::Array(several)) => several,
                one => one.into_iter().collect(),
            };
            pending.extend(
                bases
                    .iter()
                    .filter_map(|base| find_base(base.as_str()?, folder)),
            );
            let Some(Value::Object(own)) = json.remove("compilerOptions") else {
                continue;
            };
            for (name, value) in own {
                if options.contains_key(&name) {
                    continue;
                }
                match (name.as_str(), &value) {
                    ("baseUrl", Value::String(base)) => config.base_url = Some(folder.join(base)),
                    ("paths", Value::Object(paths)) => {
                        (config.paths, config.paths_folder) = (paths.clone(), folder.to_owned())
                    }
                    _ => {}
                }
                options.insert(name, value);
            }
        }
        config.options = serde_json::from_value(options.into()).unwrap_or_default();
        Some(config)
    }

    /// Where `paths` and `baseUrl` say to look for a bare specifier, in order.
    pub(crate) fn candidates(&self, specifier: &str) -> Vec<PathBuf> {
        let root = self.base_url.as_ref().unwrap_or(&self.paths_folder);
        let mut candidates = Vec::new();
        if let Some((Value::Array(targets), matched)) = best_match(&self.paths, specifier) {
            let runnable = targets
                .iter()
                .filter_map(Value::as_str)
                .filter(|target| !target.ends_with(".d.ts"));
            candidates.extend(runnable.map(|target| root.join(target.replacen('*', matched, 1))));
        }
        candidates.extend(self.base_url.as_ref().map(|base| base.join(specifier)));
        candidates
    }
}

fn read_jsonc(file: &Path) -> Option<Map<String, Value>> {
    let bytes = fs::read(file).ok()?;
    jsonc_parser::parse_to_serde_value::<Option<_>>(&decode(&bytes), &Default::default())
        .inspect_err(|error| tracing::warn!("ignoring {}: {error}", file.display()))
        .ok()?
}

/// The file that `extends` names, by path or in a package.
fn find_base(name: &str, folder: &Path) -> Option<PathBuf> {
    let in_packages = folder
        .ancestors()
        .map(|ancestor| ancestor.join("node_modules").join(name));
    std::iter::once(folder.join(name))
        .chain(in_packages)
        .flat_map(|path| {
            [
                path.clone(),
                path.with_added_extension("json"),
                path.join("tsconfig.json"),
            ]
        })
        .find(|path| path.is_file())
}
