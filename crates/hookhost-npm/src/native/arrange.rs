//! From the resolver's graph to a tree that holds for every platform.

use std::collections::{BTreeMap, HashMap};

use deno_npm::registry::NpmPackageVersionDistInfo;
use deno_npm::{NpmPackageId, NpmResolutionPackage};
use deno_semver::package::PackageNv;

use super::hoist::{self, Edges};
use super::resolve::{Content, Graph};
use crate::error::Error;
use crate::spec::is_package_name;
use crate::tree::{self, Kind, Node, Tree};

/// A tree, with what the resolver learnt of its packages.
#[derive(Default)]
pub(super) struct Arrangement {
    pub(super) tree: Tree,
    /// By place. A package that has none is fetched by its checksum.
    pub(super) supplies: HashMap<String, Supply>,
    /// By name, the optional packages that could not be resolved.
    pub(super) left_out: BTreeMap<String, LeftOut>,
}

pub(super) enum Supply {
    Registry(PackageNv, NpmPackageVersionDistInfo),
    Local(Content),
}

pub(super) struct LeftOut {
    pub(super) reason: String,
    pub(super) is_lasting: bool,
}

/// A version that `earlier` has a checksum for keeps it.
pub(super) fn arrange(mut graph: Graph, earlier: &Tree) -> Result<Arrangement, Error> {
    let mut missing = std::mem::take(&mut graph.missing);
    let broken = broken(&graph, &missing);
    if let Some(error) = (broken.get(&graph.root.id)).and_then(|it| missing.remove(&it.nv)) {
        return Err(error);
    }
    let mut arrangement = Arrangement::default();
    let (mut edges, mut pending) = (Edges::new(), vec![&graph.root]);
    while let Some(package) = pending.pop() {
        if edges.contains_key(&package.id) {
            continue;
        }
        let mut kept = BTreeMap::new();
        for (name, id) in &package.dependencies {
            if let Some(error) = broken.get(id).and_then(|cause| missing.get(&cause.nv)) {
                let why = LeftOut {
                    reason: error.to_string(),
                    is_lasting: error.is_lasting(),
                };
                arrangement.left_out.insert(name.to_string(), why);
            } else if is_package_name(name) {
                kept.insert(name.as_str(), id);
                pending.extend(graph.snapshot.package_from_id(id));
            } else {
                return Err(Error::Failed(format!(
                    "{} has a dependency with the invalid name {:?}",
                    package.id.nv,
                    name.as_str()
                )));
            }
        }
        edges.insert(&package.id, kept);
    }

    let checked = earlier.0.iter().filter(|(_, node)| node.from.is_registry());
    let checked: HashMap<_, _> = checked
        .filter_map(|(place, node)| Some((node.label(place), node.integrity.as_ref()?)))
        .collect();
    for placement in hoist::hoist(&graph.root.id, &edges)? {
        let Some(package) = graph.snapshot.package_from_id(placement.package) else {
            continue;
        };
        let (place, nv) = (placement.place, &package.id.nv);
        let mut node = node_of(package, &edges);
        node.same_as = placement.same_as;
        let supply = if let Some((content, checksum)) = graph.local.get(&nv.name) {
            node.integrity.clone_from(checksum);
            node.from = match content {
                Content::Unpacked(_) => Kind::Tarball,
                Content::Folder(_) => Kind::Folder,
            };
            Some(Supply::Local(content.clone()))
        } else {
            node.name = (nv.name != tree::name_at(&place)).then(|| nv.name.to_string());
            node.integrity = checked.get(&nv.to_string()).copied().cloned();
            let dist = package.dist.clone().unwrap_or_default();
            (node.integrity.is_none()).then(|| Supply::Registry(nv.clone(), dist))
        };
        (arrangement.supplies).extend(supply.map(|it| (place.clone(), it)));
        arrangement.tree.0.insert(place, node);
    }
    Ok(arrangement)
}

fn node_of(package: &NpmResolutionPackage, edges: &Edges<'_>) -> Node {
    let names = edges.get(&package.id).into_iter().flat_map(BTreeMap::keys);
    let (optional, requires) =
        (names.map(|name| (*name).to_owned())).partition(|name| is_optional(package, name));
    let deprecated = package.extra.as_ref().and_then(|it| it.deprecated.clone());
    Node {
        version: package.id.nv.version.to_string(),
        os: package.system.os.iter().map(ToString::to_string).collect(),
        cpu: package.system.cpu.iter().map(ToString::to_string).collect(),
        requires,
        optional,
        deprecated: deprecated.filter(|it| !it.is_empty()),
        ..Node::default()
    }
}

fn is_optional(package: &NpmResolutionPackage, name: &str) -> bool {
    package.optional_dependencies.contains(name)
        || package.optional_peer_dependencies.contains(name)
}

/// The packages that are missing or require one that is, each with that one.
fn broken<'a>(
    graph: &'a Graph,
    missing: &HashMap<PackageNv, Error>,
) -> HashMap<&'a NpmPackageId, &'a NpmPackageId> {
    let packages = || graph.snapshot.all_packages_for_every_system();
    let mut requires = Vec::new();
    for package in packages() {
        // Packages get published with peers that never were.
        let is_unpublished_peer = |id: &NpmPackageId| {
            let mut peers = package.id.peer_dependencies.iter();
            peers.any(|peer| peer.nv == id.nv) && missing.get(&id.nv).is_none_or(Error::is_lasting)
        };
        let required = (package.dependencies.iter())
            .filter(|(name, id)| !is_optional(package, name) && !is_unpublished_peer(id));
        requires.extend(required.map(|(_, id)| (&package.id, id)));
    }
    requires.sort();
    let ids = packages().map(|package| &package.id);
    tree::casualties(ids.filter(|id| missing.contains_key(&id.nv)), &requires)
}
