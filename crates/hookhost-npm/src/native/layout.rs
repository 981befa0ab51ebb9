//! Writes this platform's part of a tree as a `node_modules`, the way npm and Bun do.
//!
//! Deno's own linkers do not fit: the isolated one hides packages from code that imports them
//! without declaring them, and the hoisted one drops aliases and ignores `libc`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use deno_npm::{NpmResolutionPackageSystemInfo, NpmSystemInfo};
use futures::stream::{FuturesUnordered, StreamExt};
use serde_json::Value;

use super::arrange::Arrangement;
use super::executables;
use super::fetch::Fetcher;
use super::resolve::Content;
use super::supply::{Order, warn_of_deprecation};
use crate::error::{At, Error};
use crate::files;
use crate::installer::{INCOMPLETE, Job};
use crate::manifest::Manifest;
use crate::progress::Progress;
use crate::spec::{PackageSpec, Source};
use crate::tree::{self, Edge, Node, ROOT, Tree};

/// Native addons are loaded into this process, so they must match its C library.
const LIBC: &str = if cfg!(target_env = "musl") {
    "musl"
} else {
    "glibc"
};

/// What has become of a tree's packages so far, by place.
struct Gathering<'a> {
    job: &'a Job,
    tree: &'a Tree,
    contents: HashMap<&'a str, Content>,
    failures: BTreeMap<&'a str, Error>,
    other_libc: HashSet<&'a str>,
}

pub(super) async fn write(
    fetcher: &Fetcher,
    job: &Job,
    arrangement: &Arrangement,
) -> Result<(), Error> {
    let mut gathering = Gathering {
        job,
        tree: &arrangement.tree,
        contents: HashMap::new(),
        failures: BTreeMap::new(),
        other_libc: HashSet::new(),
    };
    while gathering.fetch(fetcher, arrangement).await? {}

    // In this order, each folder comes before those inside it.
    let needed = gathering.needed()?;
    let places = BTreeMap::from_iter(needed.iter().map(|edge| (edge.to, edge.node)));
    let mut deprecated = BTreeMap::new();
    for (&place, node) in &places {
        let destination = job.folder.join(place);
        if let Some(ancestor) = &node.same_as {
            files::link(&job.folder.join(ancestor), &destination)?;
        } else if let Some(content) = gathering.contents.get(place).cloned() {
            gathering.check_folder(place, &content)?;
            files::blocking(move || copy(&content, &destination)).await?;
        } else {
            let problem = format!("nothing says where {} comes from;", node.label(place));
            return Err(job.guide.error(&problem));
        }
        deprecated.extend(node.deprecated.as_ref().map(|it| (node.label(place), it)));
    }
    executables::link(job, &places)?;

    for (label, message) in deprecated {
        warn_of_deprecation(&label, message);
    }
    let mut left_out = BTreeMap::new();
    for (name, why) in &arrangement.left_out {
        match why.is_lasting {
            true => tracing::debug!("{} does without {name}: {}", job.subject, why.reason),
            false => drop(left_out.insert(name.as_str(), why.reason.clone())),
        }
    }
    let failures = gathering.failures.iter();
    left_out.extend(failures.map(|(place, error)| (tree::name_at(place), error.to_string())));
    for (name, reason) in left_out {
        tracing::warn!("{} does without the optional {name}: {reason}", job.subject);
        fs::write(job.folder.join(INCOMPLETE), "").at(&job.folder)?;
    }
    Ok(())
}

impl<'a> Gathering<'a> {
    /// Fetches all that is needed and whose address is known. Tells whether there was any.
    async fn fetch(
        &mut self,
        fetcher: &Fetcher,
        arrangement: &'a Arrangement,
    ) -> Result<bool, Error> {
        let job = self.job;
        let (mut downloads, mut begun) = (FuturesUnordered::new(), HashSet::new());
        for edge @ Edge {
            to: place, node, ..
        } in self.needed()?
        {
            if node.same_as.is_some() || self.contents.contains_key(place) {
                continue;
            }
            let (supply, address) = (arrangement.supplies.get(place), self.address(&edge));
            if (node.from.is_registry() || supply.is_some() || address.is_some())
                && begun.insert(place)
            {
                let order = Order {
                    fetcher,
                    job,
                    place,
                    node,
                };
                downloads.push(async move { (place, order.fill(supply, address).await) });
            }
        }
        let total = self.contents.len() + begun.len();
        while let Some((place, content)) = downloads.next().await {
            match content {
                Ok(content) => {
                    self.other_libc
                        .extend((!fits_libc(&content)).then_some(place));
                    self.contents.insert(place, content);
                    (job.listener.0)(Progress::Fetched {
                        subject: job.subject.clone(),
                        done: self.contents.len(),
                        total,
                    });
                }
                // What contradicts a lock is never passed over.
                Err(error @ Error::Lock { .. }) => return Err(error),
                Err(error) => {
                    let error = if job.offline() {
                        job.offline_error()
                    } else {
                        error
                    };
                    self.failures.insert(place, error);
                    // If it was required, the others need not be waited for.
                    self.needed()?;
                }
            }
        }
        Ok(!begun.is_empty())
    }

    /// The tree less the optional parts that cannot be had or are for another platform.
    fn needed(&mut self) -> Result<Vec<Edge<'a>>, Error> {
        let (tree, wanted) = (self.tree, &self.job.wanted);
        let fits = |edge: &Edge<'_>| {
            !edge.is_optional || (fits_system(edge.node) && !self.other_libc.contains(edge.to))
        };
        let required = tree
            .walk(wanted, fits)
            .into_iter()
            .filter(|it| !it.is_optional);
        let required = Vec::from_iter(required.map(|edge| (edge.from, edge.to)));
        let broken = tree::casualties(self.failures.keys().copied(), &required);
        match broken
            .get(ROOT)
            .and_then(|cause| self.failures.remove(cause))
        {
            Some(error) => Err(error),
            None => Ok(tree.walk(wanted, |edge| fits(edge) && !broken.contains_key(edge.to))),
        }
    }

    /// Where a package from outside the registries is, once its dependent is there to say.
    fn address(&self, edge: &Edge<'_>) -> Option<PackageSpec> {
        if edge.node.from.is_registry() {
            return None;
        }
        let name = tree::name_at(edge.to);
        if edge.from == ROOT {
            return self.job.wanted.specs.get(name).cloned();
        }
        let dependent = self.contents.get(edge.from)?;
        let spec = Manifest::read(dependent.folder()).ok()?.asks_for(name)?;
        // Only the user's own folders may name other local paths.
        let may_be_named = match spec.source {
            Source::Tarball(_) => true,
            Source::Path(_) => matches!(dependent, Content::Folder(_)),
            Source::Registry { .. } | Source::Git(_) => false,
        };
        may_be_named.then_some(spec)
    }

    /// A folder has no checksum, so it may have come to need more than its lock has.
    fn check_folder(&self, place: &str, content: &Content) -> Result<(), Error> {
        let (Content::Folder(folder), true) = (content, self.job.guide.is_exact) else {
            return Ok(());
        };
        let manifest = Manifest::read(folder)?;
        for name in manifest.table("dependencies")?.keys() {
            if let Some(spec) = manifest.asks_for(name)
                && !self.tree.meets(place, name, &spec)
            {
                let problem = format!("it lacks {spec}, which {} now needs;", folder.display());
                return Err(self.job.guide.error(&problem));
            }
        }
        Ok(())
    }
}

fn fits_system(node: &Node) -> bool {
    let list = |names: &[String]| names.iter().map(|it| it.as_str().into()).collect();
    let system = NpmResolutionPackageSystemInfo {
        os: list(&node.os),
        cpu: list(&node.cpu),
    };
    system.matches_system(&NpmSystemInfo::default())
}

/// Registries leave `libc` out of their short documents, so it is read from the package itself.
fn fits_libc(content: &Content) -> bool {
    let listed = match Manifest::read(content.folder())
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
