//! Reading `package.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::error::{At, Error};
use crate::spec::PackageSpec;

pub(crate) struct Manifest {
    path: PathBuf,
    pub(crate) fields: Map<String, Value>,
}

/// What a tree must hold. Paths are absolute.
#[derive(Debug, Clone, Default)]
pub(crate) struct Dependencies {
    pub(crate) specs: BTreeMap<String, PackageSpec>,
    pub(crate) optional: BTreeSet<String>,
    pub(crate) overrides: Map<String, Value>,
}

impl Dependencies {
    pub(crate) fn only(spec: &PackageSpec) -> Self {
        Self {
            specs: [(spec.folder_name().to_owned(), spec.clone())].into(),
            ..Self::default()
        }
    }
}

impl Manifest {
    pub(crate) fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("package.json");
        let text = std::fs::read_to_string(&path).at(&path)?;
        let fields = match text.trim_start_matches('\u{feff}') {
            text if text.trim().is_empty() => Ok(Map::new()),
            // The lenient reader takes the comments and trailing commas that Bun allows.
            text => serde_json::from_str(text)
                .or_else(|_| jsonc_parser::parse_to_serde_value(text, &Default::default())),
        };
        match fields {
            Ok(fields) => Ok(Self { path, fields }),
            Err(error) => Err(Error::Manifest {
                path,
                reason: format!("not a JSON object: {error}"),
            }),
        }
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str()
    }

    pub(crate) fn version(&self) -> &str {
        self.text("version").unwrap_or("0.0.0")
    }

    /// What `bun install` would install for this file.
    pub(crate) fn dependencies(&self) -> Result<Dependencies, Error> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let mut wanted = Dependencies {
            overrides: self.table("overrides")?,
            ..Dependencies::default()
        };
        let peer_meta = Value::Object(self.table("peerDependenciesMeta")?);
        // For a name in several tables, the later one wins.
        for table in [
            "peerDependencies",
            "devDependencies",
            "dependencies",
            "optionalDependencies",
        ] {
            for (name, value) in self.table(table)? {
                if table == "peerDependencies" && peer_meta[&name]["optional"] == true {
                    continue;
                }
                let value = value.as_str().ok_or_else(|| {
                    self.error(format!(
                        "\"{name}\" in \"{table}\" must be a string such as \"^1.0.0\""
                    ))
                })?;
                let spec = PackageSpec::dependency(&name, value)
                    .map_err(|error| self.error(format!("in \"{table}\", {error}")))?;
                if table == "optionalDependencies" {
                    wanted.optional.insert(name.clone());
                }
                wanted.specs.insert(name, spec.relative_to(folder));
            }
        }
        Ok(wanted)
    }

    /// What a package asks for under `name`, unless it bundles that.
    pub(crate) fn asks_for(&self, name: &str) -> Option<PackageSpec> {
        let bundles = ["bundleDependencies", "bundledDependencies"].into_iter();
        let mut bundled = bundles.filter_map(|key| self.fields.get(key)?.as_array());
        if bundled.any(|names| names.iter().any(|it| it == name)) {
            return None;
        }
        let mut tables = ["optionalDependencies", "dependencies", "peerDependencies"].into_iter();
        let value = tables.find_map(|table| self.fields.get(table)?.get(name)?.as_str())?;
        let spec = PackageSpec::dependency(name, value).ok()?;
        Some(spec.relative_to(self.path.parent()?))
    }

    pub(crate) fn table(&self, key: &str) -> Result<Map<String, Value>, Error> {
        match self.fields.get(key) {
            None | Some(Value::Null) => Ok(Map::new()),
            Some(Value::Object(table)) => Ok(table.clone()),
            Some(_) => Err(self.error(format!("\"{key}\" must be an object"))),
        }
    }

    pub(crate) fn error(&self, reason: String) -> Error {
        Error::Manifest {
            path: self.path.clone(),
            reason,
        }
    }
}
