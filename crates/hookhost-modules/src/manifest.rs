//! The parts of `package.json` that say where a package's modules are.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::ModuleError;
use crate::content::decode;
use crate::data::{self, Format};

/// A field of the wrong type counts as absent: published packages have all sorts.
#[derive(Debug)]
pub(crate) struct Manifest {
    pub(crate) path: PathBuf,
    pub(crate) name: Option<String>,
    /// `"type": "module"`.
    pub(crate) is_module: bool,
    /// `main`, then `module`.
    pub(crate) entries: Vec<String>,
    /// By subpath, also where the file has the short form.
    pub(crate) exports: Option<Map<String, Value>>,
    pub(crate) imports: Map<String, Value>,
}

impl Manifest {
    pub(crate) fn read(folder: &Path) -> Result<Option<Self>, ModuleError> {
        let path = folder.join("package.json");
        if !path.is_file() {
            return Ok(None);
        }
        let bytes = fs::read(&path).map_err(|source| ModuleError::Read {
            path: path.clone(),
            source,
        })?;
        let json = data::parse(Format::Json, &path, &decode(&bytes))?;
        let text = |field: &str| json[field].as_str().map(str::to_owned);
        let exports = match &json["exports"] {
            Value::Null => None,
            Value::Object(subpaths) if subpaths.keys().any(|key| key.starts_with('.')) => {
                Some(subpaths.clone())
            }
            main => Some(Map::from_iter([(".".to_owned(), main.clone())])),
        };
        Ok(Some(Self {
            path,
            name: text("name"),
            is_module: json["type"] == "module",
            entries: ["main", "module"].into_iter().filter_map(text).collect(),
            exports,
            imports: json["imports"].as_object().cloned().unwrap_or_default(),
        }))
    }
}
