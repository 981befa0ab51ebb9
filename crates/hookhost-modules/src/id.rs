//! The URL under which the engine knows a module.
//!
//! The engine keeps one instance per URL for ever, so the file's version and the way it is viewed
//! go in the fragment: `file:///a/b.json#v=2&as=text`. The query is the importer's.

use std::path::PathBuf;

use deno_core::url::{Url, form_urlencoded};

use crate::ModuleError;
use crate::data::Format;
use crate::graph::Edition;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ModuleId {
    pub(crate) path: PathBuf,
    pub(crate) query: Option<String>,
    pub(crate) version: u32,
    pub(crate) view: View,
    /// The exports that a view of a CommonJS module must have.
    pub(crate) names: Vec<String>,
}

/// What an importer gets from a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    /// The file's own code.
    Code,
    Data(Format),
    Text,
    /// The file's path, as for any asset.
    Path,
    Wasm,
    /// The named exports of a CommonJS module.
    NamedExports,
    /// Those and all others that its source shows.
    AllExports,
    /// All that a CommonJS module exports once it has run, for `import()`.
    DynamicExports,
    /// The namespace of an ES module, for `require()`.
    Namespace,
}

const VIEW_NAMES: [(View, &str); 10] = [
    (View::Data(Format::Json), "json"),
    (View::Data(Format::Toml), "toml"),
    (View::Data(Format::Yaml), "yaml"),
    (View::Text, "text"),
    (View::Path, "path"),
    (View::Wasm, "wasm"),
    (View::NamedExports, "named"),
    (View::AllExports, "all"),
    (View::DynamicExports, "dynamic"),
    (View::Namespace, "namespace"),
];

impl ModuleId {
    pub(crate) fn new(path: PathBuf, version: u32) -> Self {
        Self {
            path,
            query: None,
            version,
            view: View::Code,
            names: Vec::new(),
        }
    }

    pub(crate) fn edition(&self) -> Edition {
        Edition::new(&self.path, self.version)
    }

    /// `None` for anything but a `file:` URL.
    pub(crate) fn parse(url: &str) -> Option<Self> {
        let url = Url::parse(without_suffix(url))
            .ok()
            .filter(|url| url.scheme() == "file")?;
        let mut id = Self::new(url.to_file_path().ok()?, 0);
        id.query = url.query().map(str::to_owned);
        let fragment = url.fragment().unwrap_or_default();
        for (key, value) in form_urlencoded::parse(fragment.as_bytes()) {
            match &*key {
                "v" => id.version = value.parse().unwrap_or_default(),
                "as" => {
                    id.view = VIEW_NAMES
                        .iter()
                        .find(|(_, name)| *name == value)
                        .map_or(View::Code, |(view, _)| *view)
                }
                "name" => id.names.push(value.into_owned()),
                _ => {}
            }
        }
        Some(id)
    }

    /// The URL as plugins and their users should see it.
    pub(crate) fn public_url(&self) -> Result<Url, ModuleError> {
        let mut url = Url::from_file_path(&self.path).map_err(|()| ModuleError::NotAbsolute {
            path: self.path.clone(),
        })?;
        url.set_query(self.query.as_deref());
        Ok(url)
    }

    pub(crate) fn to_url(&self) -> Result<Url, ModuleError> {
        let mut fragment = form_urlencoded::Serializer::new(String::new());
        if self.version > 0 {
            fragment.append_pair("v", &self.version.to_string());
        }
        if let Some((_, name)) = VIEW_NAMES.iter().find(|(view, _)| *view == self.view) {
            fragment.append_pair("as", name);
        }
        let fragment = fragment
            .extend_pairs(self.names.iter().map(|name| ("name", name)))
            .finish();
        let mut url = self.public_url()?;
        url.set_fragment((!fragment.is_empty()).then_some(&fragment));
        Ok(url)
    }
}

impl From<Edition> for ModuleId {
    fn from(file: Edition) -> Self {
        Self::new(file.path, file.version)
    }
}

/// `v8x` appends a fragment of its own to a name that it has seen before.
pub(crate) fn without_suffix(name: &str) -> &str {
    name.split_once("#v8x:").map_or(name, |(url, _)| url)
}

/// The files behind these URLs.
pub(crate) fn editions<'a>(urls: impl Iterator<Item = &'a Url>) -> impl Iterator<Item = Edition> {
    urls.filter_map(|url| Some(ModuleId::parse(url.as_str())?.edition()))
}
