//! Turns dependencies into a graph of exact versions.
//!
//! Deno's resolver knows only registries, and stops at a missing package even if it is optional.
//! It does take "linked" packages that are described to it, so the root, tarballs and folders all
//! become such packages. What is missing gets a stand-in, and resolution is run again.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use deno_npm::NpmResolutionPackage;
use deno_npm::registry::{NpmDependencyEntryError, NpmDependencyEntryKind, NpmPackageVersionInfo};
use deno_npm::resolution::{
    AddPkgReqsOptions, NpmOverrides, NpmPackageVersionResolutionError, NpmResolutionError,
    NpmResolutionSnapshot, NpmVersionResolver,
};
use deno_semver::package::{PackageName, PackageNv, PackageReq};
use deno_semver::{RangeSetOrTag, Version, VersionReq};

use super::catalog::Catalog;
use super::fetch::{Fetcher, LOCAL_PREFIX};
use crate::checksum::Checksum;
use crate::error::{At, Error};
use crate::files;
use crate::installer::Job;
use crate::manifest::Manifest;
use crate::spec::{PackageSpec, Source};

/// Bounds the work that a registry can cause by naming ever more missing packages.
const MAX_ROUNDS: usize = 1024;

/// The files of a package that comes from no registry.
#[derive(Clone)]
pub(super) enum Content {
    /// An unpacked tarball in our cache.
    Unpacked(PathBuf),
    /// A folder of the user's.
    Folder(PathBuf),
}

impl Content {
    pub(super) fn folder(&self) -> &Path {
        let (Self::Unpacked(folder) | Self::Folder(folder)) = self;
        folder
    }
}

/// The packages that come from no registry. A tarball has a checksum.
type Local = HashMap<PackageName, (Content, Option<Checksum>)>;

pub(super) struct Graph {
    pub(super) snapshot: NpmResolutionSnapshot,
    pub(super) root: NpmResolutionPackage,
    pub(super) local: Local,
    /// The stand-ins, each with what to report if it turns out to be required.
    pub(super) missing: HashMap<PackageNv, Error>,
}

struct Resolver<'a> {
    fetcher: &'a Fetcher,
    job: &'a Job,
    catalog: Catalog<'a>,
    linked: HashMap<PackageName, Vec<NpmPackageVersionInfo>>,
    local: Local,
    missing: HashMap<PackageNv, Error>,
    /// The peers that the catalog has been asked for.
    sought: HashSet<PackageReq>,
}

pub(super) async fn resolve(fetcher: &Fetcher, job: &Job) -> Result<Graph, Error> {
    let mut resolver = Resolver {
        fetcher,
        job,
        catalog: Catalog::new(fetcher, job),
        linked: HashMap::new(),
        local: HashMap::new(),
        missing: HashMap::new(),
        sought: HashSet::new(),
    };
    let root = resolver.link_root().await;
    let overrides = overrides(job)?;
    for _ in 0..MAX_ROUNDS {
        let versions = NpmVersionResolver {
            link_packages: Arc::new(resolver.linked.clone()),
            overrides: overrides.clone(),
            ..NpmVersionResolver::default()
        };
        let options = AddPkgReqsOptions {
            package_reqs: std::slice::from_ref(&root),
            version_resolver: &versions,
            should_dedup: true,
        };
        let empty = NpmResolutionSnapshot::default();
        let outcome = empty.add_pkg_reqs(&resolver.catalog, options, None).await;
        let snapshot = match outcome.dep_graph_result {
            Ok(snapshot) => snapshot,
            Err(error) => {
                resolver.work_around(error).await?;
                // A round that needs no download would not notice that it was cancelled.
                tokio::task::yield_now().await;
                continue;
            }
        };
        if resolver.seek_peers(&snapshot) {
            continue;
        }
        for unmet in outcome.unmet_peer_diagnostics {
            tracing::debug!(
                subject = job.subject,
                "peer {} is met by version {}",
                unmet.dependency,
                unmet.resolved
            );
        }
        let root = snapshot
            .resolve_pkg_from_pkg_req(&root)
            .map_err(|error| Error::failed(&error))?
            .clone();
        return Ok(Graph {
            snapshot,
            root,
            local: resolver.local,
            missing: resolver.missing,
        });
    }
    Err(Error::Failed(format!(
        "{} has too many dependencies that no registry has",
        job.subject
    )))
}

impl Resolver<'_> {
    async fn link_root(&mut self) -> PackageReq {
        let mut root = NpmPackageVersionInfo::default();
        let wanted = &self.job.wanted;
        for (name, spec) in &wanted.specs {
            if wanted.optional.contains(name) {
                root.optional_dependencies
                    .insert(name.as_str().into(), "*".into());
            }
            let requirement = self.requirement_for(spec).await;
            depend(&mut root, name, &requirement);
        }
        let name = PackageName::from_str(&format!("{LOCAL_PREFIX}root"));
        let version_req = root.version.clone().into_req();
        self.link(&name, root);
        PackageReq { name, version_req }
    }

    /// `spec` in terms that the resolver knows.
    async fn requirement_for(&mut self, spec: &PackageSpec) -> String {
        let linked = self.link_source(spec).await;
        linked.unwrap_or_else(|error| self.stand_in(error))
    }

    async fn link_source(&mut self, spec: &PackageSpec) -> Result<String, Error> {
        let bytes = match &spec.source {
            Source::Registry { .. } if spec.is_bare() => return Ok("*".to_owned()),
            Source::Registry { .. } => return Ok(spec.requirement()),
            Source::Git(_) => return Err(Error::NeedsBun(spec.to_string())),
            Source::Tarball(_) if self.job.offline() => {
                let missing = spec.to_string();
                return Err(Error::Offline { missing });
            }
            Source::Tarball(url) => self.fetcher.download(url, None).await?,
            Source::Path(path) if path.is_dir() => {
                let content = Content::Folder(path.canonicalize().at(path)?);
                return self.link_local(spec, content, None).await;
            }
            Source::Path(path) => std::fs::read(path).at(path)?,
        };
        let (label, checksum) = (spec.to_string(), Checksum::of(&bytes));
        let content = Content::Unpacked(self.fetcher.unpack(&label, bytes, &checksum).await?);
        self.link_local(spec, content, Some(checksum)).await
    }

    /// Describes a local package to the resolver, and returns the requirement that selects it.
    async fn link_local(
        &mut self,
        spec: &PackageSpec,
        content: Content,
        checksum: Option<Checksum>,
    ) -> Result<String, Error> {
        let mut package = describe(spec, content.folder())?;
        let name = PackageName::from_str(&format!(
            "{LOCAL_PREFIX}{}",
            files::digest(content.folder().as_os_str().as_encoded_bytes())
        ));
        let requirement = format!("npm:{name}@{}", package.version);
        if (self.local.insert(name.clone(), (content.clone(), checksum))).is_some() {
            return Ok(requirement);
        }
        // Only the user's own folders may name other local paths.
        if let Content::Folder(folder) = &content {
            for (dependency, value) in package.dependencies.clone() {
                if let Ok(spec) = PackageSpec::dependency(&dependency, &value)
                    && matches!(spec.source, Source::Path(_))
                {
                    let inner = Box::pin(self.requirement_for(&spec.relative_to(folder))).await;
                    depend(&mut package, &dependency, &inner);
                }
            }
        }
        self.link(&name, package);
        Ok(requirement)
    }

    /// Links an empty package in place of one that cannot be had, and returns its requirement.
    fn stand_in(&mut self, error: Error) -> String {
        let name = PackageName::from_str(&format!("{LOCAL_PREFIX}missing-{}", self.missing.len()));
        let package = NpmPackageVersionInfo::default();
        let (requirement, version) = (format!("npm:{name}@*"), package.version.clone());
        self.link(&name, package);
        self.missing.insert(PackageNv { name, version }, error);
        requirement
    }

    fn link(&mut self, name: &PackageName, package: NpmPackageVersionInfo) {
        let versions = self.linked.entry(name.clone()).or_default();
        versions.retain(|other| other.version != package.version);
        versions.push(package);
    }

    /// Provides what lets the next round get past `error`, or gives up with it.
    async fn work_around(&mut self, error: NpmResolutionError) -> Result<(), Error> {
        use NpmPackageVersionResolutionError::{DistTagNotFound, VersionReqNotMatched};
        let (name, wanted) = match &error {
            NpmResolutionError::DependencyEntry(entry) => {
                return self.replace_dependency(entry).await;
            }
            NpmResolutionError::Resolution(VersionReqNotMatched {
                package_name,
                version_req,
                ..
            }) => (package_name, version_req.clone()),
            NpmResolutionError::Resolution(DistTagNotFound {
                package_name,
                dist_tag,
            }) => {
                let tag = RangeSetOrTag::Tag(dist_tag.as_str().into());
                let wanted = VersionReq::from_raw_text_and_inner(dist_tag.as_str().into(), tag);
                (package_name, wanted)
            }
            _ => return Err(Error::failed(&error)),
        };
        if let Err(why) = self.catalog.widen(name, &wanted) {
            match self.catalog.stand_in(name, &wanted) {
                Some(stand_in) => self.missing.insert(stand_in, why),
                None => return Err(why),
            };
        }
        Ok(())
    }

    /// The resolver leaves out a peer that it is offered no version of, and reports nothing. This
    /// looks for those, and tells whether another round could end differently.
    fn seek_peers(&mut self, snapshot: &NpmResolutionSnapshot) -> bool {
        let mut absent = BTreeSet::new();
        for package in snapshot.all_packages_for_every_system() {
            let (nv, described) = (&package.id.nv, self.described(&package.id.nv));
            let entries = described.and_then(|it| it.dependencies_as_entries(&nv.name).ok());
            let peers = entries.into_iter().flatten().filter(|it| {
                it.kind == NpmDependencyEntryKind::Peer
                    && !package.dependencies.contains_key(&it.bare_specifier)
            });
            absent.extend(peers.map(|it| PackageReq {
                name: it.name,
                version_req: it.version_req,
            }));
        }
        absent.retain(|peer| self.sought.insert(peer.clone()));
        for PackageReq { name, version_req } in &absent {
            // Packages get published with peers that never were, and those stay left out.
            if let Err(why @ Error::Failed(_)) = self.catalog.widen(name, version_req)
                && let Some(stand_in) = self.catalog.stand_in(name, version_req)
            {
                self.missing.insert(stand_in, why);
            }
        }
        !absent.is_empty()
    }

    /// A package as the resolver knows it.
    fn described(&self, package: &PackageNv) -> Option<NpmPackageVersionInfo> {
        let mut linked = self.linked.get(&package.name).into_iter().flatten();
        let linked = linked.find(|it| it.version == package.version);
        linked.cloned().or_else(|| self.catalog.offered(package))
    }

    /// Handles a dependency on something outside the registries, such as a tarball's URL.
    async fn replace_dependency(&mut self, entry: &NpmDependencyEntryError) -> Result<(), Error> {
        let parent = &entry.parent_nv;
        let mut package = self.described(parent).ok_or_else(|| Error::failed(entry))?;
        let key = entry.key.as_str();
        let is_peer = package
            .peer_dependencies
            .get(key)
            .is_some_and(|value| value.as_str() == entry.value);
        let requirement = match PackageSpec::dependency(key, &entry.value) {
            Ok(spec) if matches!(spec.source, Source::Tarball(_) | Source::Git(_)) => {
                self.requirement_for(&spec).await
            }
            // Packages get published with peers such as `workspace:*`, which Bun lets pass.
            _ if is_peer => {
                package.peer_dependencies.insert(key.into(), "*".into());
                self.link(&parent.name, package);
                return Ok(());
            }
            Ok(spec) => self.stand_in(Error::NotFound(format!(
                "{parent} depends on {spec}, which cannot be installed"
            ))),
            Err(error) => self.stand_in(Error::NotFound(format!(
                "in the dependencies of {parent}, {error}"
            ))),
        };
        depend(&mut package, key, &requirement);
        self.link(&parent.name, package);
        Ok(())
    }
}

/// Makes `package` depend on `name`, optionally if it did so before.
fn depend(package: &mut NpmPackageVersionInfo, name: &str, requirement: &str) {
    package.dependencies.remove(name);
    package.peer_dependencies.remove(name);
    let table = match package.optional_dependencies.contains_key(name) {
        true => &mut package.optional_dependencies,
        false => &mut package.dependencies,
    };
    table.insert(name.into(), requirement.into());
}

fn describe(spec: &PackageSpec, folder: &Path) -> Result<NpmPackageVersionInfo, Error> {
    let manifest = match Manifest::read(folder) {
        Err(error) if files::is_missing(&error) => {
            return Err(Error::Failed(format!("{spec} has no package.json")));
        }
        manifest => manifest?,
    };
    let mut fields = manifest.fields.clone();
    fields.retain(|key, _| {
        key.to_lowercase().contains("dependencies") || key == "os" || key == "cpu"
    });
    let version = Version::parse_from_npm(manifest.version()).unwrap_or_default();
    fields.insert("version".to_owned(), version.to_string().into());
    serde_json::from_str(&serde_json::Value::from(fields).to_string())
        .map_err(|error| manifest.error(error.to_string()))
}

fn overrides(job: &Job) -> Result<Arc<NpmOverrides>, Error> {
    let direct = job
        .wanted
        .specs
        .iter()
        .map(|(name, spec)| (name.as_str().into(), spec.requirement().as_str().into()));
    NpmOverrides::from_value(
        job.wanted.overrides.clone().into(),
        &direct.collect(),
        &Default::default(),
    )
    .map(Arc::new)
    .map_err(|error| Error::Manifest {
        path: Path::new(&job.subject).join("package.json"),
        reason: format!("in \"overrides\": {error}"),
    })
}
