//! A `node_modules` as data: which package is where, on every platform.
//!
//! The resolver and each kind of lock file give one, and the native installer writes it to disk.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::path::Path;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::checksum::Checksum;
use crate::files;
use crate::manifest::{Dependencies, Manifest};
use crate::spec::{PackageSpec, Source, is_package_name};

/// The place of whoever asked for the tree.
pub(crate) const ROOT: &str = "";

/// By place, such as `node_modules/a/node_modules/b`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tree(pub(crate) BTreeMap<String, Node>);

/// One package in one place. What is serialised is the format of `hookhost.lock`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Node {
    /// Its name in the registry, if it is installed under another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    pub(crate) version: String,
    #[serde(default, skip_serializing_if = "Kind::is_registry")]
    pub(crate) from: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) integrity: Option<Checksum>,
    /// The place of an enclosing copy to link to, where copying would nest without end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) same_as: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) os: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) cpu: Vec<String>,
    /// The names that it imports. Each is found from its place, as Node finds it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) requires: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) optional: BTreeSet<String>,
    /// Where npm downloaded it.
    #[serde(skip)]
    pub(crate) url: Option<Url>,
    #[serde(skip)]
    pub(crate) deprecated: Option<String>,
}

/// Where a package comes from. The address of a tarball or folder is its dependent's to give.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    #[default]
    Registry,
    Tarball,
    Folder,
}

impl Kind {
    pub(crate) fn is_registry(&self) -> bool {
        *self == Self::Registry
    }
}

/// A dependency of the package at `from`, met by `node` at `to`.
#[derive(Clone, Copy)]
pub(crate) struct Edge<'a> {
    pub(crate) from: &'a str,
    pub(crate) to: &'a str,
    pub(crate) node: &'a Node,
    pub(crate) is_optional: bool,
}

impl Tree {
    /// The names and versions that are installed in `folder`.
    pub(crate) fn found_in(folder: &Path) -> Self {
        let (mut tree, mut pending) = (Self::default(), vec![ROOT.to_owned()]);
        while let Some(above) = pending.pop() {
            let entries = files::entries(&folder.join(&above).join("node_modules"));
            for place in entries.iter().flatten().map(|name| place_in(&above, name)) {
                let path = folder.join(&place);
                if let Some(manifest) = Manifest::read(&path).ok().filter(|_| !path.is_symlink()) {
                    let node = Node {
                        name: manifest.text("name").map(str::to_owned),
                        version: manifest.version().to_owned(),
                        ..Node::default()
                    };
                    tree.0.insert(place.clone(), node);
                    pending.push(place);
                }
            }
        }
        tree
    }

    /// What the package at `from` gets when it imports `name`.
    pub(crate) fn find(&self, from: &str, name: &str) -> Option<(&str, &Node)> {
        let mut levels = std::iter::successors(Some(from), |level| {
            let above = level.rsplit_once("/node_modules/").map_or(ROOT, |it| it.0);
            (*level != ROOT).then_some(above)
        });
        // Every place that is written to has come through here, so none leads out of the tree.
        let found = levels.find_map(|level| self.0.get_key_value(&place_in(level, name)));
        (found.filter(|_| is_package_name(name))).map(|(place, node)| (place.as_str(), node))
    }

    /// Whether the package at `from` gets what `spec` asks for.
    pub(crate) fn meets(&self, from: &str, name: &str, spec: &PackageSpec) -> bool {
        self.find(from, name)
            .is_some_and(|(place, node)| match &spec.source {
                Source::Registry { .. } => {
                    let accepts = spec.accepts(node.package(place), &node.version);
                    node.from.is_registry() && accepts != Some(false)
                }
                Source::Tarball(url) if node.url.is_some() => node.url.as_ref() == Some(url),
                _ => !node.from.is_registry(),
            })
    }

    /// The edges that are reached from `wanted` over those that `follow` accepts, nearest first.
    pub(crate) fn walk<'a>(
        &'a self,
        wanted: &Dependencies,
        follow: impl Fn(&Edge<'a>) -> bool,
    ) -> Vec<Edge<'a>> {
        let edge = |from: &'a str, name: &String, is_optional: bool| {
            let (to, node) = self.find(from, name)?;
            let edge = Edge {
                from,
                to,
                node,
                is_optional,
            };
            follow(&edge).then_some(edge)
        };
        let direct = wanted.specs.keys();
        let mut pending: VecDeque<_> = direct
            .filter_map(|name| edge(ROOT, name, wanted.optional.contains(name)))
            .collect();
        let (mut edges, mut seen) = (Vec::new(), HashSet::new());
        while let Some(next @ Edge { to, node, .. }) = pending.pop_front() {
            if seen.insert(to) && node.same_as.is_none() {
                pending.extend(node.requires.iter().filter_map(|it| edge(to, it, false)));
                pending.extend(node.optional.iter().filter_map(|it| edge(to, it, true)));
            }
            edges.push(next);
        }
        edges
    }

    /// The first thing that keeps it from being installed, as a phrase.
    pub(crate) fn gap(&self, wanted: &Dependencies) -> Option<String> {
        self.walk(wanted, |_| true).iter().find_map(|edge| {
            let (place, node) = (edge.to, edge.node);
            let mut required = node.requires.iter();
            let lacking = required.find(|name| self.find(place, name).is_none());
            let encloses = |it: &String| place.starts_with(&format!("{it}/node_modules/"));
            match lacking {
                Some(name) => Some(format!(
                    "it lacks {name}, which {} needs",
                    node.label(place)
                )),
                None => (node.same_as.as_ref().filter(|it| !encloses(it)))
                    .map(|_| format!("{place} is linked to no package around it")),
            }
        })
    }
}

impl Node {
    /// Its name in the registry.
    pub(crate) fn package<'a>(&'a self, place: &'a str) -> &'a str {
        self.name.as_deref().unwrap_or_else(|| name_at(place))
    }

    pub(crate) fn label(&self, place: &str) -> String {
        format!("{}@{}", self.package(place), self.version)
    }
}

pub(crate) fn place_in(above: &str, name: &str) -> String {
    match above {
        ROOT => format!("node_modules/{name}"),
        above => format!("{above}/node_modules/{name}"),
    }
}

/// The name by which the package at `place` is imported.
pub(crate) fn name_at(place: &str) -> &str {
    match place.rsplit_once("/node_modules/") {
        Some((_, name)) => name,
        None => place.strip_prefix("node_modules/").unwrap_or(place),
    }
}

/// The `failed` and all that cannot do without them, each with the failure that it comes down to.
/// `requires` holds pairs of a dependent and what it needs.
pub(crate) fn casualties<K: Copy + Eq + Hash>(
    failed: impl IntoIterator<Item = K>,
    requires: &[(K, K)],
) -> HashMap<K, K> {
    let mut causes: HashMap<K, K> = failed.into_iter().map(|it| (it, it)).collect();
    loop {
        let known = causes.len();
        for (dependent, needed) in requires {
            if let Some(&cause) = causes.get(needed) {
                causes.entry(*dependent).or_insert(cause);
            }
        }
        if causes.len() == known {
            return causes;
        }
    }
}
