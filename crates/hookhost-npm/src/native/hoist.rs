//! Decides where in `node_modules` each package goes.

use std::collections::{BTreeMap, HashMap};

use deno_npm::NpmPackageId;

use crate::error::Error;
use crate::tree::place_in;

const MAX_PLACEMENTS: usize = 50_000;
const ROOT: usize = 0;

/// Each package's dependencies, by the names it imports them under.
pub(super) type Edges<'a> = HashMap<&'a NpmPackageId, BTreeMap<&'a str, &'a NpmPackageId>>;

pub(super) struct Placement<'a> {
    pub(super) package: &'a NpmPackageId,
    pub(super) place: String,
    /// An enclosing copy to link to, where copying would nest without end.
    pub(super) same_as: Option<String>,
    parent: Option<usize>,
    children: HashMap<&'a str, usize>,
}

/// Places each package as high as it can go, parents before their children.
///
/// The walk is breadth first, so a folder's own dependencies are settled before anything inside it
/// looks upwards, and no later placement can hide what an earlier one found.
pub(super) fn hoist<'a>(
    root: &'a NpmPackageId,
    edges: &Edges<'a>,
) -> Result<Vec<Placement<'a>>, Error> {
    let mut tree = vec![Placement {
        package: root,
        place: String::new(),
        same_as: None,
        parent: None,
        children: HashMap::new(),
    }];
    let mut current = ROOT;
    while let Some(node) = tree.get(current) {
        if tree.len() > MAX_PLACEMENTS {
            return Err(Error::Failed(format!(
                "the tree needs more than {MAX_PLACEMENTS} packages"
            )));
        }
        let own = edges.get(node.package).filter(|_| node.same_as.is_none());
        let mut dependencies: Vec<_> = own.into_iter().flatten().collect();
        // Peers go first, so that those who need them can be put beside them.
        dependencies.sort_by_key(|(_, package)| package.peer_dependencies.iter().count());
        for (name, package) in dependencies {
            place(&mut tree, edges, current, name, package);
        }
        current += 1;
    }
    tree.remove(ROOT);
    Ok(tree)
}

fn place<'a>(
    tree: &mut Vec<Placement<'a>>,
    edges: &Edges<'a>,
    dependent: usize,
    name: &'a str,
    package: &'a NpmPackageId,
) {
    let upwards: Vec<usize> =
        std::iter::successors(Some(dependent), |&level| tree[level].parent).collect();
    let is_package = |node: usize| interchangeable(edges, tree[node].package, package);
    let holds_peer = |level: &usize| {
        let mut children = tree[*level].children.values();
        children.any(|&child| {
            package
                .peer_dependencies
                .iter()
                .any(|peer| peer.nv == tree[child].package.nv)
        })
    };
    let level = match upwards
        .iter()
        .find_map(|&level| tree[level].children.get(name))
    {
        Some(&visible) if is_package(visible) => return,
        Some(_) => dependent,
        // Above its peer, a package would get a second copy of it.
        None => upwards.iter().copied().find(holds_peer).unwrap_or(ROOT),
    };
    let enclosing = upwards
        .iter()
        .skip_while(|&&node| node != level)
        .find(|&&node| is_package(node));
    let placement = Placement {
        package,
        place: place_in(&tree[level].place, name),
        same_as: enclosing.map(|&node| tree[node].place.clone()),
        parent: Some(level),
        children: HashMap::new(),
    };
    let index = tree.len();
    tree[level].children.insert(name, index);
    tree.push(placement);
}

/// Whether one copy serves for both: the same version, with no peer resolved differently.
fn interchangeable(edges: &Edges<'_>, a: &NpmPackageId, b: &NpmPackageId) -> bool {
    a.nv == b.nv
        && edges.get(a).zip(edges.get(b)).is_none_or(|(ours, theirs)| {
            ours.iter()
                .all(|(name, id)| theirs.get(name).is_none_or(|other| other.nv == id.nv))
        })
}
