//! npm's `package-lock.json`, versions 1 to 3. It is only read.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use deno_npmrc::NPM_DEFAULT_REGISTRY;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::Guide;
use crate::checksum::Checksum;
use crate::error::Error;
use crate::files;
use crate::manifest::{Dependencies, Manifest};
use crate::spec::{PackageSpec, Source};
use crate::tree::{self, Kind, Node, ROOT, Tree};

const COMMAND: &str = "npm install";

/// The `package-lock.json` of a config folder.
#[derive(Clone)]
pub(crate) struct PackageLock {
    pub(crate) guide: Guide,
    /// How it disagrees with `package.json`, if it does.
    mismatch: Option<String>,
    /// Of its text.
    pub(crate) digest: String,
}

type Ranges = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Header {
    packages: Option<serde::de::IgnoredAny>,
}

/// Versions 2 and 3.
#[derive(Deserialize)]
struct Flat {
    packages: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    name: Option<String>,
    version: String,
    resolved: Value,
    integrity: Option<Checksum>,
    link: bool,
    in_bundle: bool,
    deprecated: Value,
    os: Value,
    cpu: Value,
    dependencies: Ranges,
    optional_dependencies: Ranges,
    peer_dependencies: Ranges,
    peer_dependencies_meta: Value,
}

/// Version 1, in which the file is shaped like each of its entries.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Nested {
    version: Value,
    resolved: Value,
    integrity: Option<Checksum>,
    bundled: bool,
    requires: Value,
    dependencies: BTreeMap<String, Nested>,
}

impl PackageLock {
    pub(crate) const NAME: &str = "package-lock.json";

    pub(crate) fn read(folder: &Path, wanted: &Dependencies) -> Result<Option<Self>, Error> {
        let file = folder.join(Self::NAME);
        let Some(text) = super::read(&file, COMMAND)? else {
            return Ok(None);
        };
        let is_flat = (super::parse::<Header>(&file, &text, COMMAND)?.packages).is_some();
        let mut entries = BTreeMap::new();
        match is_flat {
            true => entries = super::parse::<Flat>(&file, &text, COMMAND)?.packages,
            false => super::parse::<Nested>(&file, &text, COMMAND)?.flatten(ROOT, &mut entries),
        }
        let tree = tree_of(&entries);
        let edges = tree.walk(wanted, |_| true);
        // Version 1 knows neither peers nor platforms, and npm looks no further than a link.
        let is_whole = is_flat && edges.iter().all(|it| it.node.from.is_registry());
        let mismatch = mismatch(&tree, &entries, wanted);
        Ok(Some(Self {
            guide: Guide {
                is_exact: is_whole && mismatch.is_none(),
                tree: Arc::new(tree),
                file,
                command: "npm update".to_owned(),
            },
            mismatch,
            digest: files::digest(text),
        }))
    }

    pub(crate) fn warn_if_out_of_step(&self) {
        if let Some(mismatch) = &self.mismatch {
            tracing::warn!(
                "{} is out of step with package.json: {mismatch}. Its versions are kept where \
                 they fit; run `{COMMAND}` there to bring it up to date",
                self.guide.file.display()
            );
        }
    }

    /// Whether `folder` has the versions that this gives for `wanted`, whoever installed them.
    pub(crate) fn is_followed_in(&self, folder: &Path, wanted: &Dependencies) -> bool {
        let tree = &self.guide.tree;
        let installed = |place| {
            Some(
                Manifest::read(&folder.join(place))
                    .ok()?
                    .version()
                    .to_owned(),
            )
        };
        let edges = tree.walk(wanted, |edge| {
            let name = tree::name_at(edge.to);
            let spec = wanted.specs.get(name).filter(|_| edge.from == ROOT);
            edge.node.from.is_registry()
                && spec.is_none_or(|spec| tree.meets(ROOT, name, spec))
                && (!edge.is_optional || installed(edge.to).is_some())
        });
        (edges.iter()).all(|edge| installed(edge.to).as_ref() == Some(&edge.node.version))
    }
}

impl Nested {
    fn flatten(self, place: &str, entries: &mut BTreeMap<String, Entry>) {
        let version = self.version.as_str().unwrap_or_default();
        let alias = (version.strip_prefix("npm:")).and_then(|it| it.rsplit_once('@'));
        let entry = Entry {
            name: alias.map(|it| it.0.to_owned()),
            version: alias.map_or(version, |it| it.1).to_owned(),
            // Anything else has its address in place of a version.
            link: alias.is_none() && version.contains(':'),
            resolved: self.resolved,
            integrity: self.integrity,
            in_bundle: self.bundled,
            optional_dependencies: serde_json::from_value(self.requires).unwrap_or_default(),
            ..Entry::default()
        };
        entries.insert(place.to_owned(), entry);
        for (name, inner) in self.dependencies {
            inner.flatten(&tree::place_in(place, &name), entries);
        }
    }
}

impl Entry {
    /// Whether it comes inside the tarball of a package above it.
    fn is_bundled(&self) -> bool {
        self.in_bundle && self.resolved.is_null()
    }

    fn node(&self) -> Node {
        let list = |value: &Value| match value {
            Value::String(one) => vec![one.clone()],
            many => serde_json::from_value(many.clone()).unwrap_or_default(),
        };
        let resolved = self.resolved.as_str();
        let url = resolved.and_then(|it| Url::parse(it).ok());
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        Node {
            name: self.name.clone(),
            version: self.version.clone(),
            from: match self.link || (resolved.is_some() && url.is_none()) {
                true => Kind::Folder,
                false => Kind::Registry,
            },
            integrity: self.integrity.clone(),
            os: list(&self.os),
            cpu: list(&self.cpu),
            // To npm, the address of the public registry means whichever one is configured.
            url: url.filter(|url| !url.as_str().starts_with(NPM_DEFAULT_REGISTRY)),
            deprecated: self.deprecated.as_str().map(str::to_owned),
            ..Node::default()
        }
    }
}

fn tree_of(entries: &BTreeMap<String, Entry>) -> Tree {
    let nodes = entries.iter().map(|(place, it)| (place.clone(), it.node()));
    let places = Tree(nodes.collect());
    let mut tree = places.clone();
    for ((place, node), entry) in tree.0.iter_mut().zip(entries.values()) {
        let found = |name: &str| places.find(place, name).and_then(|it| entries.get(it.0));
        let peers = (entry.peer_dependencies.keys()).filter(|name| found(name).is_some());
        let names = (entry.dependencies.keys()).chain(entry.optional_dependencies.keys());
        for name in names.chain(peers) {
            let is_optional = entry.optional_dependencies.contains_key(name)
                || (entry.peer_dependencies_meta[name]["optional"] == true
                    && !entry.dependencies.contains_key(name));
            match (found(name).is_some_and(Entry::is_bundled), is_optional) {
                (true, _) => false,
                (false, true) => node.optional.insert(name.clone()),
                (false, false) => node.requires.insert(name.clone()),
            };
        }
    }
    tree.0.remove(ROOT);
    tree
}

/// The first thing that `package.json`, or a package, asks for and does not get.
fn mismatch(
    tree: &Tree,
    entries: &BTreeMap<String, Entry>,
    wanted: &Dependencies,
) -> Option<String> {
    let unmet = |from: &str, name: &str, spec: &PackageSpec| {
        let (place, node) = tree.find(from, name)?;
        // The public registry's addresses were not kept, so they cannot be compared.
        let is_unknown = matches!(spec.source, Source::Tarball(_)) && node.url.is_none();
        (!is_unknown && !tree.meets(from, name, spec))
            .then(|| format!("it has {}, which does not match {spec}", node.label(place)))
    };
    let direct = wanted.specs.iter().find_map(|(name, spec)| {
        // npm names an optional package that it could not get, but has no entry for it.
        let was_tried =
            (entries.get(ROOT)).is_some_and(|it| it.optional_dependencies.contains_key(name));
        let is_lacking =
            tree.find(ROOT, name).is_none() && !(was_tried && wanted.optional.contains(name));
        (is_lacking.then(|| format!("it lacks {spec}"))).or_else(|| unmet(ROOT, name, spec))
    });
    let indirect = || {
        tree.walk(wanted, |_| true).iter().find_map(|edge| {
            let name = tree::name_at(edge.to);
            let dependent = entries.get(edge.from).filter(|_| edge.from != ROOT)?;
            let range = match wanted.overrides.get(name) {
                Some(range) => range.as_str().filter(|it| !it.starts_with('$'))?,
                // Which range an override of another shape replaces is the resolver's to know.
                None => dependent
                    .dependencies
                    .get(name)
                    .filter(|_| wanted.overrides.is_empty())?,
            };
            unmet(edge.from, name, &PackageSpec::dependency(name, range).ok()?)
        })
    };
    direct.or_else(|| tree.gap(wanted)).or_else(indirect)
}
