//! Getting the files of a tree's packages, and the checksums of those files.

use std::path::PathBuf;

use deno_npm::registry::NpmPackageVersionDistInfo;
use deno_semver::Version;
use deno_semver::package::PackageNv;
use futures::future::try_join_all;
use url::Url;

use super::arrange::{Arrangement, Supply};
use super::catalog::deprecation;
use super::fetch::{self, Fetcher};
use super::resolve::Content;
use crate::checksum::Checksum;
use crate::error::{At, Error};
use crate::installer::Job;
use crate::manifest::Manifest;
use crate::spec::{PackageSpec, Source};
use crate::tree::{Node, Tree};

/// The package at one place of a tree.
pub(super) struct Order<'a> {
    pub(super) fetcher: &'a Fetcher,
    pub(super) job: &'a Job,
    pub(super) place: &'a str,
    pub(super) node: &'a Node,
}

impl Order<'_> {
    /// `address` is what its dependent asks for, if it comes from no registry.
    pub(super) async fn fill(
        &self,
        supply: Option<&Supply>,
        address: Option<PackageSpec>,
    ) -> Result<Content, Error> {
        let folder = match (supply, address.map(|spec| spec.source)) {
            (Some(Supply::Local(content)), _) => return Ok(content.clone()),
            (Some(Supply::Registry(package, dist)), _) => self.fetcher.package(package, dist).await,
            (None, Some(Source::Path(path))) if path.is_dir() && self.node.integrity.is_none() => {
                return Ok(Content::Folder(path.canonicalize().at(&path)?));
            }
            (None, Some(Source::Path(path))) => self.unpack(std::fs::read(&path).at(&path)?).await,
            (None, Some(Source::Tarball(url))) => self.download(Some(url)).await,
            (None, _) => self.download(self.node.url.clone()).await,
        };
        folder.map(Content::Unpacked)
    }

    /// Without a `url`, the registry is asked for one.
    async fn download(&self, url: Option<Url>) -> Result<PathBuf, Error> {
        let (name, checksum) = (self.node.package(self.place), self.node.integrity.as_ref());
        let _turn = self.fetcher.turn_for(self.node.label(self.place)).await;
        let version = Version::parse_from_npm(&self.node.version).unwrap_or_default();
        let package = PackageNv {
            name: name.into(),
            version,
        };
        // A lock in which only a version was changed still has the checksum of another.
        let is_that_version = |folder: &PathBuf| {
            let manifest = Manifest::read(folder).ok();
            let version = manifest.and_then(|it| Version::parse_from_npm(it.version()).ok());
            version.is_none_or(|version| version == package.version)
        };
        let known = checksum.and_then(|it| self.fetcher.downloaded(&package, it));
        if let Some(folder) = known.filter(is_that_version) {
            return Ok(folder);
        }
        let bytes = match url {
            Some(url) => self.fetcher.download(&url, Some(name)).await?,
            None => {
                let dist = self.look_up(&package).await?;
                if checksum.is_none() {
                    return self.fetcher.package(&package, &dist).await;
                }
                self.fetcher.download_listed(&package, &dist).await?
            }
        };
        self.unpack(bytes).await
    }

    async fn look_up(&self, package: &PackageNv) -> Result<NpmPackageVersionDistInfo, Error> {
        let packument = self.fetcher.packument(&package.name).await?;
        let Some(listed) = packument.versions.get(&package.version) else {
            let problem = format!("the registry does not have {package}; to choose again,");
            return Err(Error::NotFound(self.job.guide.error(&problem).to_string()));
        };
        if let Some(message) = deprecation(listed).filter(|_| self.node.deprecated.is_none()) {
            warn_of_deprecation(&package.to_string(), message);
        }
        Ok(listed.dist.clone().unwrap_or_default())
    }

    async fn unpack(&self, bytes: Vec<u8>) -> Result<PathBuf, Error> {
        let (label, expected) = (self.node.label(self.place), self.node.integrity.as_ref());
        let found = expected.map_or_else(|| Checksum::of(&bytes), |it| it.alike_of(&bytes));
        if let Some(expected) = expected.filter(|it| **it != found) {
            return Err(self.job.guide.error(&format!(
                "{label} does not have the checksum that is written here ({expected}), but \
                 {found}. Either the package or this file was changed; only if the package is \
                 right,"
            )));
        }
        self.fetcher.unpack(&label, bytes, &found).await
    }
}

pub(super) fn warn_of_deprecation(label: &str, message: &str) {
    // The message is a stranger's, and goes to a terminal.
    let words = message.split(|c: char| c.is_whitespace() || c.is_control());
    let words = Vec::from_iter(words.filter(|it| !it.is_empty()));
    tracing::warn!("{label} is deprecated: {:.500}", words.join(" "));
}

/// The tree with a SHA-512 checksum for each package, whatever the registry lists.
pub(super) async fn with_checksums(
    fetcher: &Fetcher,
    arrangement: Arrangement,
) -> Result<Tree, Error> {
    let Arrangement {
        mut tree,
        supplies,
        left_out,
    } = arrangement;
    for (name, why) in left_out {
        let reason = why.reason;
        if !why.is_lasting {
            return Err(Error::Failed(format!(
                "{name} is optional, but a lock without it would keep it from every machine: {reason}"
            )));
        }
        tracing::warn!("the lock does without {name}: {reason}");
    }
    let supplies = &supplies;
    try_join_all(tree.0.iter_mut().map(|(place, node)| async move {
        if let Some(Supply::Registry(package, dist)) = supplies.get(place) {
            node.integrity = Some(match fetch::listed_checksum(dist) {
                Some(listed) if listed.is_strongest() => listed,
                listed => {
                    let bytes = fetcher.download_listed(package, dist).await?;
                    if listed.is_some_and(|it| it != it.alike_of(&bytes)) {
                        let problem = "does not have the checksum that the registry lists";
                        return Err(Error::Failed(format!("{package} {problem}")));
                    }
                    Checksum::of(&bytes)
                }
            });
        }
        // It can change at any time, and is no part of a lock.
        node.deprecated = None;
        Ok(())
    }))
    .await?;
    Ok(tree)
}
