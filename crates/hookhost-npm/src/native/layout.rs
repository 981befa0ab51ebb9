//! Writes a resolved graph as a hoisted `node_modules`, the way npm and Bun do.
//!
//! Deno's own linkers do not fit: the isolated one hides packages from code that imports them
//! without declaring them, and the hoisted one drops aliases and ignores `libc`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use deno_npm::registry::NpmPackageVersionBinEntry;
use deno_npm::{NpmPackageExtraInfo, NpmPackageId, NpmResolutionPackage, NpmSystemInfo};
use deno_npm_installer::BinEntries;
use deno_semver::package::PackageNv;
use futures::stream::{FuturesUnordered, StreamExt};
use serde_json::Value;
use sys_traits::PathsInErrorsExt;
use sys_traits::impls::RealSys;

use super::fetch::Fetcher;
use super::hoist::{self, Edges, Placement};
use super::resolve::{Content, Graph};
use crate::error::{At, Error};
use crate::files;
use crate::installer::Job;
use crate::manifest::Manifest;
use crate::progress::Progress;
use crate::spec::is_package_name;

/// Native addons are loaded into this process, so they must match its C library.
const LIBC: &str = if cfg!(target_env = "musl") {
    "musl"
} else {
    "glibc"
};

pub(super) async fn write(fetcher: &Fetcher, job: &Job, graph: &Graph) -> Result<(), Error> {
    let contents = fetch(fetcher, job, graph, &edges(graph, &HashSet::new())?).await?;
    let other_libc = contents
        .iter()
        .filter(|(_, content)| !fits_libc(content))
        .map(|(package, _)| *package)
        .collect();
    let edges = edges(graph, &other_libc)?;
    let placements = hoist::hoist(&graph.root.id, &edges)?;
    for placement in &placements {
        let destination = job.folder.join(&placement.path);
        if let Some(ancestor) = &placement.same_as {
            files::link(&job.folder.join(ancestor), &destination)?;
        } else if let Some(content) = contents.get(&placement.package.nv).cloned() {
            files::blocking(move || copy(&content, &destination)).await?;
        }
    }
    link_executables(graph, &placements, &job.folder)
}

/// What each package in the tree depends on, less the optional parts that cannot be had or are
/// for another platform.
fn edges<'a>(graph: &'a Graph, other_libc: &HashSet<&PackageNv>) -> Result<Edges<'a>, Error> {
    let system = NpmSystemInfo::default();
    let broken = broken(graph);
    if let Some(reason) = broken.get(&graph.root.id) {
        return Err(Error::NotFound((*reason).to_owned()));
    }
    let mut edges = Edges::new();
    let mut pending = vec![&graph.root];
    while let Some(package) = pending.pop() {
        if edges.contains_key(&package.id) {
            continue;
        }
        let mut kept = BTreeMap::new();
        for (name, id) in &package.dependencies {
            let Some(dependency) = graph
                .snapshot
                .package_from_id(id)
                .filter(|_| !broken.contains_key(id))
            else {
                continue;
            };
            let fits = dependency.system.matches_system(&system) && !other_libc.contains(&id.nv);
            if !is_package_name(name) {
                return Err(Error::Failed(format!(
                    "{} has a dependency with the invalid name {:?}",
                    package.id.nv,
                    name.as_str()
                )));
            } else if fits || !package.optional_dependencies.contains(name) {
                kept.insert(name.as_str(), id);
                pending.push(dependency);
            }
        }
        edges.insert(&package.id, kept);
    }
    Ok(edges)
}

/// The packages that are missing or require one that is, with the reason.
fn broken(graph: &Graph) -> HashMap<&NpmPackageId, &str> {
    let mut broken = HashMap::new();
    loop {
        let known = broken.len();
        for package in graph.snapshot.all_packages_for_every_system() {
            let is_peer = |id: &NpmPackageId| {
                package
                    .id
                    .peer_dependencies
                    .iter()
                    .any(|peer| peer.nv == id.nv)
            };
            let mut required = package.dependencies.iter().filter(|(name, id)| {
                !package.optional_dependencies.contains(*name) && !is_peer(id)
            });
            let reason = graph.missing.get(&package.id.nv).map(String::as_str);
            if let Some(reason) =
                reason.or_else(|| required.find_map(|(_, id)| broken.get(id).copied()))
            {
                broken.entry(&package.id).or_insert(reason);
            }
        }
        if broken.len() == known {
            return broken;
        }
    }
}

async fn fetch<'a>(
    fetcher: &Fetcher,
    job: &Job,
    graph: &'a Graph,
    edges: &Edges<'a>,
) -> Result<HashMap<&'a PackageNv, Content>, Error> {
    let packages: HashMap<&PackageNv, &NpmResolutionPackage> = edges
        .keys()
        .filter(|id| ***id != graph.root.id)
        .filter_map(|id| graph.snapshot.package_from_id(id))
        .map(|package| (&package.id.nv, package))
        .collect();
    let total = packages.len();
    let mut downloads: FuturesUnordered<_> = packages
        .into_iter()
        .map(|(nv, package)| async move {
            let content = match (graph.local.get(&nv.name), &package.dist) {
                (Some(content), _) => Ok(content.clone()),
                (None, Some(dist)) => fetcher.package(nv, dist).await.map(Content::Unpacked),
                (None, None) => Err(Error::Failed(format!(
                    "the registry lists no tarball for {nv}"
                ))),
            };
            (nv, content)
        })
        .collect();
    let mut contents = HashMap::new();
    while let Some((package, content)) = downloads.next().await {
        contents.insert(
            package,
            content.map_err(|error| {
                if job.offline() {
                    job.offline_error()
                } else {
                    error
                }
            })?,
        );
        (job.listener.0)(Progress::Fetched {
            subject: job.subject.clone(),
            done: contents.len(),
            total,
        });
    }
    Ok(contents)
}

/// Registries leave `libc` out of their short documents, so it is read from the package itself.
fn fits_libc(content: &Content) -> bool {
    let (Content::Unpacked(folder) | Content::Folder(folder)) = content;
    let listed = match Manifest::read(folder)
        .ok()
        .and_then(|mut manifest| manifest.fields.remove("libc"))
    {
        Some(Value::Array(listed)) => listed,
        Some(one @ Value::String(_)) => vec![one],
        _ => return true,
    };
    let (refused, allowed): (Vec<&str>, Vec<&str>) = listed
        .iter()
        .filter_map(Value::as_str)
        .partition(|libc| libc.starts_with('!'));
    !refused.iter().any(|libc| &libc[1..] == LIBC)
        && (allowed.is_empty() || allowed.contains(&LIBC))
}

fn copy(content: &Content, destination: &Path) -> Result<(), Error> {
    // A dependency that its parent's tarball bundles is there already.
    if files::is_taken(destination) {
        return Ok(());
    }
    let (source, paths) = match content {
        Content::Unpacked(folder) => (folder, files::files_below(folder, &[])?),
        Content::Folder(folder) => (folder, files::source_files(folder)?),
    };
    let mut folders = HashSet::<PathBuf>::new();
    for from in &paths {
        let to = destination.join(from.strip_prefix(source).unwrap_or(from));
        if to
            .parent()
            .is_some_and(|parent| folders.insert(parent.to_owned()))
        {
            files::create_parent(&to)?;
        }
        // Through a hard link, an edit of one install would reach all the others.
        fs::copy(from, &to).at(&to)?;
    }
    Ok(())
}

/// Fills `node_modules/.bin` from the top-level packages.
fn link_executables(graph: &Graph, placements: &[Placement<'_>], root: &Path) -> Result<(), Error> {
    let mut executables = BinEntries::new(RealSys.with_paths_in_errors());
    for placement in placements.iter().filter(|placement| placement.is_top_level) {
        let folder = root.join(&placement.path);
        if let Some(package) = graph.snapshot.package_from_id(placement.package)
            && let Some(bin) = executables_of(&folder)
        {
            executables.add(
                package,
                &NpmPackageExtraInfo {
                    bin: Some(bin),
                    ..Default::default()
                },
                folder,
            );
        }
    }
    let bin = root.join("node_modules").join(".bin");
    executables.finish(&graph.snapshot, &bin, |_| {}).at(&bin)
}

fn executables_of(folder: &Path) -> Option<NpmPackageVersionBinEntry> {
    let manifest = Manifest::read(folder).ok()?;
    Some(NpmPackageVersionBinEntry::Map(
        match manifest.fields.get("bin")? {
            Value::String(script) => [(manifest.text("name")?.to_owned(), script.clone())].into(),
            table => serde_json::from_value(table.clone()).ok()?,
        },
    ))
}
