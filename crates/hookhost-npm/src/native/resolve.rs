//! Turns dependencies into a graph of exact versions.
//!
//! Deno's resolver knows only registries, and stops at a missing package even if it is optional.
//! It does take "linked" packages that are described to it, so the root, tarballs, folders and
//! stand-ins for what is missing all become such packages, and resolution is run again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use deno_error::JsErrorBox;
use deno_npm::NpmResolutionPackage;
use deno_npm::registry::{
    NpmDependencyEntryError, NpmPackageVersionInfo, NpmRegistryApi, NpmRegistryPackageInfoLoadError,
};
use deno_npm::resolution::{
    NpmOverrides, NpmPackageVersionResolutionError, NpmResolutionError, NpmResolutionSnapshot,
    NpmVersionResolver,
};
use deno_npm_installer::resolution::NpmResolutionInstaller;
use deno_resolver::npm::managed::NpmResolutionCell;
use deno_semver::package::{PackageName, PackageNv, PackageReq};
use deno_semver::{RangeBound, Version, VersionBoundKind, VersionReq};

use super::fetch::{Fetcher, LOCAL_PREFIX};
use crate::error::{At, Error};
use crate::files;
use crate::installer::Job;
use crate::manifest::Manifest;
use crate::spec::{PackageSpec, Source};

/// Bounds the work that a registry can cause by naming ever more missing packages.
const MAX_ROUNDS: usize = 256;

/// The files of a package that comes from no registry.
#[derive(Clone)]
pub(super) enum Content {
    /// An unpacked tarball in our cache.
    Unpacked(PathBuf),
    /// A folder of the user's.
    Folder(PathBuf),
}

pub(super) struct Graph {
    pub(super) snapshot: NpmResolutionSnapshot,
    pub(super) root: NpmResolutionPackage,
    pub(super) local: HashMap<PackageName, Content>,
    /// The stand-ins, each with what to report if it turns out to be required.
    pub(super) missing: HashMap<PackageNv, String>,
}

struct Resolver<'a> {
    fetcher: &'a Fetcher,
    job: &'a Job,
    linked: HashMap<PackageName, Vec<NpmPackageVersionInfo>>,
    local: HashMap<PackageName, Content>,
    missing: HashMap<PackageNv, String>,
}

pub(super) async fn resolve(fetcher: &Fetcher, job: &Job) -> Result<Graph, Error> {
    let mut resolver = Resolver {
        fetcher,
        job,
        linked: HashMap::new(),
        local: HashMap::new(),
        missing: HashMap::new(),
    };
    let root = resolver.link_root().await?;
    let overrides = overrides(job)?;
    for _ in 0..MAX_ROUNDS {
        let resolution = Arc::new(NpmResolutionCell::from_serialized(None));
        let versions = NpmVersionResolver {
            link_packages: Arc::new(resolver.linked.clone()),
            overrides: overrides.clone(),
            ..NpmVersionResolver::default()
        };
        let installer = NpmResolutionInstaller::new(
            Arc::default(),
            Arc::new(versions),
            fetcher.packuments.clone(),
            None,
            resolution.clone(),
            None,
        );
        if let Err(error) = installer
            .add_package_reqs(std::slice::from_ref(&root))
            .await
            .dependencies_result
        {
            resolver.work_around(&error).await?;
            continue;
        }
        for unmet in installer.take_unmet_peer_diagnostics() {
            tracing::debug!(
                subject = job.subject,
                "peer {} is met by version {}",
                unmet.dependency,
                unmet.resolved
            );
        }
        let snapshot = resolution.snapshot();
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
    async fn link_root(&mut self) -> Result<PackageReq, Error> {
        let mut root = NpmPackageVersionInfo::default();
        let wanted = &self.job.wanted;
        for (name, spec) in &wanted.specs {
            if wanted.optional.contains(name) {
                root.optional_dependencies
                    .insert(name.as_str().into(), "*".into());
            }
            self.depend(&mut root, name, spec).await?;
        }
        let name = PackageName::from_str(&format!("{LOCAL_PREFIX}root"));
        let version_req = root.version.clone().into_req();
        self.link(&name, root);
        Ok(PackageReq { name, version_req })
    }

    /// Makes `package` depend on `spec`, in terms that the resolver knows.
    async fn depend(
        &mut self,
        package: &mut NpmPackageVersionInfo,
        name: &str,
        spec: &PackageSpec,
    ) -> Result<(), Error> {
        let requirement = match &spec.source {
            Source::Registry { .. } => Ok(spec.requirement()),
            Source::Git(_) => Err(Error::NeedsBun(spec.to_string())),
            Source::Tarball(_) if self.job.offline() => Err(Error::Offline {
                missing: spec.to_string(),
            }),
            Source::Tarball(url) => match self.fetcher.download(url).await {
                Ok(bytes) => self.link_tarball(spec, bytes).await,
                Err(error) => Err(error),
            },
            Source::Path(path) if path.is_dir() => {
                self.link_local(spec, Content::Folder(path.canonicalize().at(path)?))
                    .await
            }
            Source::Path(path) => self.link_tarball(spec, std::fs::read(path).at(path)?).await,
        };
        let is_optional = package.optional_dependencies.remove(name).is_some();
        package.dependencies.remove(name);
        package.peer_dependencies.remove(name);
        match requirement {
            Ok(requirement) => {
                let table = if is_optional {
                    &mut package.optional_dependencies
                } else {
                    &mut package.dependencies
                };
                table.insert(name.into(), requirement.as_str().into());
                Ok(())
            }
            Err(Error::NeedsBun(_) | Error::NotFound(_)) if is_optional => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn link_tarball(&mut self, spec: &PackageSpec, bytes: Vec<u8>) -> Result<String, Error> {
        let folder = self.fetcher.unpack(bytes).await;
        let folder =
            folder.map_err(|reason| Error::Failed(format!("cannot unpack {spec}: {reason}")))?;
        self.link_local(spec, Content::Unpacked(folder)).await
    }

    /// Describes a local package to the resolver, and returns the requirement that selects it.
    async fn link_local(&mut self, spec: &PackageSpec, content: Content) -> Result<String, Error> {
        let (Content::Unpacked(folder) | Content::Folder(folder)) = &content;
        let mut package = describe(spec, folder)?;
        let name = PackageName::from_str(&format!(
            "{LOCAL_PREFIX}{}",
            files::digest(folder.as_os_str().as_encoded_bytes())
        ));
        let requirement = format!("npm:{name}@{}", package.version);
        if self.local.insert(name.clone(), content.clone()).is_some() {
            return Ok(requirement);
        }
        // Only the user's own folders may name other local paths.
        if let Content::Folder(folder) = &content {
            for (dependency, value) in package.dependencies.clone() {
                if let Ok(spec) = PackageSpec::dependency(&dependency, &value)
                    && matches!(spec.source, Source::Path(_))
                {
                    Box::pin(self.depend(&mut package, &dependency, &spec.relative_to(folder)))
                        .await?;
                }
            }
        }
        self.link(&name, package);
        Ok(requirement)
    }

    fn link(&mut self, name: &PackageName, package: NpmPackageVersionInfo) {
        let versions = self.linked.entry(name.clone()).or_default();
        versions.retain(|other| other.version != package.version);
        versions.push(package);
    }

    /// Links what lets the next round get past `error`, or gives up with it.
    async fn work_around(&mut self, error: &JsErrorBox) -> Result<(), Error> {
        match error.get_inner_ref().and_then(|inner| inner.downcast_ref()) {
            Some(NpmResolutionError::DependencyEntry(entry)) => {
                self.replace_dependency(entry).await
            }
            // The cache may only be out of date, so nothing can be declared missing.
            _ if self.job.offline() => Err(self.job.offline_error()),
            Some(NpmResolutionError::Registry(
                NpmRegistryPackageInfoLoadError::PackageNotExists { package_name },
            )) => {
                let registry = self.fetcher.npmrc.get_registry_url(package_name);
                let reason =
                    format!("the package {package_name} was not found in the registry {registry}");
                self.stand_in(package_name, Some(Version::default()), reason)
            }
            Some(NpmResolutionError::Resolution(
                NpmPackageVersionResolutionError::VersionReqNotMatched {
                    package_name,
                    version_req,
                    ..
                },
            )) => {
                let reason = self.why_absent(package_name).unwrap_or_else(|| {
                    format!("no version of {package_name} matches {version_req}")
                });
                self.stand_in(package_name, lowest_match(version_req), reason)
            }
            Some(NpmResolutionError::Resolution(
                NpmPackageVersionResolutionError::DistTagNotFound {
                    package_name,
                    dist_tag,
                },
            )) => {
                let reason = self
                    .why_absent(package_name)
                    .unwrap_or_else(|| format!("{package_name} has no tag `{dist_tag}`"));
                Err(Error::NotFound(reason))
            }
            _ => Err(Error::failed(error)),
        }
    }

    /// The report for a package that the registry lacks altogether.
    fn why_absent(&self, name: &str) -> Option<String> {
        self.missing
            .get(&PackageNv {
                name: name.into(),
                version: Version::default(),
            })
            .cloned()
    }

    fn stand_in(
        &mut self,
        name: &str,
        version: Option<Version>,
        reason: String,
    ) -> Result<(), Error> {
        let package = version.map(|version| PackageNv {
            name: name.into(),
            version,
        });
        let Some(package) = package.filter(|package| !self.missing.contains_key(package)) else {
            return Err(Error::NotFound(reason));
        };
        self.link(
            &package.name,
            NpmPackageVersionInfo {
                version: package.version.clone(),
                ..Default::default()
            },
        );
        self.missing.insert(package, reason);
        Ok(())
    }

    /// Handles a dependency on something outside the registries, such as a tarball's URL.
    async fn replace_dependency(&mut self, entry: &NpmDependencyEntryError) -> Result<(), Error> {
        let parent = &entry.parent_nv;
        let linked = self
            .linked
            .get(&parent.name)
            .and_then(|versions| versions.iter().find(|info| info.version == parent.version));
        let mut package = match linked {
            Some(package) => package.clone(),
            None => {
                let packument = self
                    .fetcher
                    .packuments
                    .package_info(&parent.name)
                    .await
                    .map_err(|error| Error::failed(&error))?;
                packument
                    .version_info(parent, &HashMap::new())
                    .map_err(|error| Error::failed(&error))?
                    .clone()
            }
        };
        let key = entry.key.as_str();
        let is_peer = package
            .peer_dependencies
            .get(key)
            .is_some_and(|value| value.as_str() == entry.value);
        match PackageSpec::dependency(key, &entry.value) {
            Ok(spec) if matches!(spec.source, Source::Tarball(_) | Source::Git(_)) => {
                self.depend(&mut package, key, &spec).await?
            }
            // Packages get published with peers such as `workspace:*`, which Bun lets pass.
            _ if is_peer => drop(package.peer_dependencies.insert(key.into(), "*".into())),
            Ok(spec) => {
                return Err(Error::Failed(format!(
                    "{parent} depends on {spec}, which cannot be installed"
                )));
            }
            Err(error) => {
                return Err(Error::Failed(format!(
                    "in the dependencies of {parent}, {error}"
                )));
            }
        }
        self.link(&parent.name, package);
        Ok(())
    }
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

fn lowest_match(requirement: &VersionReq) -> Option<Version> {
    Some(match &requirement.range()?.0.first()?.start {
        RangeBound::Unbounded => Version::default(),
        RangeBound::Version(bound) if bound.kind == VersionBoundKind::Inclusive => {
            bound.version.clone()
        }
        RangeBound::Version(bound) => Version {
            patch: bound.version.patch.saturating_add(1),
            ..bound.version.clone()
        },
    })
}
