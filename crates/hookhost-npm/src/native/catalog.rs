//! Which versions the resolver may choose from.
//!
//! Deno's resolver takes the highest version that fits, where npm keeps to what a lock has, passes
//! over what is too new and avoids what is deprecated. So the resolver is offered only the
//! versions that npm likes best. When none of them fits, the one that npm would pick is added.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use deno_npm::registry::{
    NpmPackageInfo, NpmPackageVersionInfo, NpmRegistryApi, NpmRegistryPackageInfoLoadError,
};
use deno_semver::package::PackageNv;
use deno_semver::{RangeBound, Version, VersionBoundKind, VersionReq};

use super::fetch::{Fetcher, LOCAL_PREFIX};
use crate::config::Cutoff;
use crate::error::Error;
use crate::installer::Job;

pub(super) struct Catalog<'a> {
    fetcher: &'a Fetcher,
    job: &'a Job,
    /// The versions of each package that the job's guide has.
    earlier: HashMap<&'a str, BTreeSet<Version>>,
    listings: RefCell<HashMap<String, Listing>>,
}

struct Listing {
    /// The registry's document.
    all: Result<Arc<NpmPackageInfo>, Error>,
    offered: Arc<NpmPackageInfo>,
}

#[async_trait(?Send)]
impl NpmRegistryApi for Catalog<'_> {
    /// A package that cannot be had has no versions, since whoever asks may do without it.
    async fn package_info(
        &self,
        name: &str,
    ) -> Result<Arc<NpmPackageInfo>, NpmRegistryPackageInfoLoadError> {
        if name.starts_with(LOCAL_PREFIX) {
            let package_name = name.to_owned();
            return Err(NpmRegistryPackageInfoLoadError::PackageNotExists { package_name });
        }
        if let Some(listing) = self.listings.borrow().get(name) {
            return Ok(listing.offered.clone());
        }
        let all = self.fetcher.packument(name).await;
        let mut listings = self.listings.borrow_mut();
        let listing = listings.entry(name.to_owned()).or_insert_with(|| Listing {
            offered: self.favourites(name, all.as_ref().ok()),
            all,
        });
        Ok(listing.offered.clone())
    }
}

impl<'a> Catalog<'a> {
    pub(super) fn new(fetcher: &'a Fetcher, job: &'a Job) -> Self {
        let mut earlier = HashMap::<_, BTreeSet<_>>::new();
        for (place, node) in &job.guide.tree.0 {
            let versions = earlier.entry(node.package(place)).or_default();
            versions.extend(Version::parse_from_npm(&node.version));
        }
        Self {
            fetcher,
            job,
            earlier,
            listings: RefCell::default(),
        }
    }

    /// Offers the version that npm would pick for `wanted`, or says why there is none.
    pub(super) fn widen(&self, name: &str, wanted: &VersionReq) -> Result<(), Error> {
        let picked = match self.listings.borrow().get(name) {
            None => return Ok(()),
            Some(listing) => (listing.all.as_ref().ok())
                .and_then(|all| self.pick(name, all, wanted).cloned())
                .ok_or_else(|| self.why_absent(name, listing, wanted))?,
        };
        self.offer(name, wanted, picked);
        Ok(())
    }

    /// Offers an empty version that meets `wanted`, unless no version can.
    pub(super) fn stand_in(&self, name: &str, wanted: &VersionReq) -> Option<PackageNv> {
        let version = Some(lowest_match(wanted));
        let version = version.filter(|it| wanted.tag().is_some() || wanted.matches(it))?;
        let package = NpmPackageVersionInfo {
            version: version.clone(),
            ..Default::default()
        };
        self.offer(name, wanted, package);
        let name = name.into();
        Some(PackageNv { name, version })
    }

    pub(super) fn offered(&self, package: &PackageNv) -> Option<NpmPackageVersionInfo> {
        let listings = self.listings.borrow();
        (listings
            .get(package.name.as_str())?
            .offered
            .versions
            .get(&package.version))
        .cloned()
    }

    fn offer(&self, name: &str, wanted: &VersionReq, package: NpmPackageVersionInfo) {
        if let Some(listing) = self.listings.borrow_mut().get_mut(name) {
            let (offered, version) = (Arc::make_mut(&mut listing.offered), package.version.clone());
            // `*` takes a prerelease only if that is the latest.
            let tag = (wanted.tag()).or_else(|| (!wanted.matches(&version)).then_some("latest"));
            (offered.dist_tags).extend(tag.map(|tag| (tag.to_owned(), version.clone())));
            offered.versions.insert(version, package);
        }
    }

    /// The versions that are offered from the start.
    fn favourites(&self, name: &str, all: Option<&Arc<NpmPackageInfo>>) -> Arc<NpmPackageInfo> {
        let mut offered = NpmPackageInfo {
            name: name.into(),
            ..Default::default()
        };
        let Some(all) = all else {
            return Arc::new(offered);
        };
        let mut versions = Vec::from_iter(self.earlier_in(name, all));
        if versions.is_empty() {
            match self.cutoff_for(name) {
                // Some packages have ten thousand versions, which then need not be parsed.
                None if all.name == name && is_plain(all) => return all.clone(),
                Some(cutoff) if all.time.is_empty() && !self.job.offline() => tracing::warn!(
                    "the registry gives no dates for {name}, so it may be newer than {cutoff}"
                ),
                _ => {}
            }
            let old_enough = (all.versions.keys()).filter(|it| self.is_old_enough(name, all, it));
            versions.extend(old_enough.filter_map(|it| all.versions.get(it)));
            versions.retain(|it| deprecation(it).is_none());
        }
        let versions = versions
            .into_iter()
            .map(|it| (it.version.clone(), it.clone()));
        offered.versions = HashMap::from_iter(versions).into();
        offered.dist_tags.clone_from(&all.dist_tags);
        (offered.dist_tags).retain(|_, version| offered.versions.contains_key(version));
        Arc::new(offered)
    }

    /// npm's choice.
    fn pick<'i>(
        &self,
        name: &str,
        all: &'i NpmPackageInfo,
        wanted: &VersionReq,
    ) -> Option<&'i NpmPackageVersionInfo> {
        let in_range = |range: &VersionReq| {
            let fitting = (all.versions.keys())
                .filter(|it| range.matches(it) && self.is_old_enough(name, all, it))
                .filter_map(|it| all.versions.get(it));
            fitting.max_by_key(|&it| {
                let is_latest = all.dist_tags.get("latest") == Some(&it.version);
                let is_sound = deprecation(it).is_none();
                (is_sound, is_sound && is_latest, &it.version)
            })
        };
        let tagged = |tag: &str| {
            let version = all.dist_tags.get(tag)?;
            match self.is_old_enough(name, all, version) {
                true => all.versions.get(version),
                false => in_range(&VersionReq::parse_from_npm(&format!("<={version}")).ok()?),
            }
        };
        let mut earlier = self.earlier_in(name, all).into_iter().rev();
        let kept = earlier.find(|it| wanted.tag().is_some() || wanted.matches(&it.version));
        kept.or_else(|| match wanted.tag() {
            Some(tag) => tagged(tag),
            None if wanted.version_text() == "*" => in_range(wanted).or_else(|| tagged("latest")),
            None => in_range(wanted),
        })
    }

    /// The guide's versions that the registry still has, lowest first.
    fn earlier_in<'i>(
        &self,
        name: &str,
        all: &'i NpmPackageInfo,
    ) -> Vec<&'i NpmPackageVersionInfo> {
        let versions = self.earlier.get(name).into_iter().flatten();
        versions.filter_map(|it| all.versions.get(it)).collect()
    }

    fn cutoff_for(&self, name: &str) -> Option<&Cutoff> {
        (self.fetcher.cutoff.as_ref()).filter(|it| it.applies_to(name))
    }

    /// As in npm, a version without a date passes. But a document in the cache may lack its dates
    /// only because nobody asked for them.
    fn is_old_enough(&self, name: &str, all: &NpmPackageInfo, version: &Version) -> bool {
        self.cutoff_for(name).is_none_or(|cutoff| {
            (all.time.get(version)).map_or(!self.job.offline(), |time| *time <= cutoff.time)
        })
    }

    fn why_absent(&self, name: &str, listing: &Listing, wanted: &VersionReq) -> Error {
        let all = match &listing.all {
            // The cache may only be out of date, so nothing can be declared missing.
            _ if self.job.offline() => return self.job.offline_error(),
            Err(Error::NotFound(reason)) => return Error::NotFound(reason.clone()),
            Err(error) => return Error::Failed(error.to_string()),
            Ok(all) => all,
        };
        let exists = match wanted.tag() {
            Some(tag) => all.dist_tags.contains_key(tag),
            None => all.versions.keys().any(|it| wanted.matches(it)),
        };
        let cutoff = self.cutoff_for(name).filter(|_| exists);
        match (cutoff, wanted.tag()) {
            (Some(cutoff), _) => Error::Failed(format!(
                "every version of {name} that matches {wanted} is newer than {cutoff}; wait, \
                 ask for an older one, or list it in `min-release-age-exclude`"
            )),
            (None, Some(tag)) => Error::NotFound(format!("{name} has no tag `{tag}`")),
            (None, None) => Error::NotFound(format!("no version of {name} matches {wanted}")),
        }
    }
}

/// A version that is no longer deprecated has an empty message.
pub(super) fn deprecation(package: &NpmPackageVersionInfo) -> Option<&str> {
    package.deprecated.as_deref().filter(|it| !it.is_empty())
}

/// Whether nothing is deprecated, and each tag names a version that exists.
fn is_plain(all: &NpmPackageInfo) -> bool {
    let text = (all.lazy_packument_source_bytes()).and_then(|it| str::from_utf8(it).ok());
    text.is_some_and(|text| !text.contains("\"deprecated\""))
        && (all.dist_tags.values()).all(|version| all.versions.contains_key(version))
}

fn lowest_match(wanted: &VersionReq) -> Version {
    let range = wanted.range().and_then(|ranges| ranges.0.first());
    match range.map(|range| &range.start) {
        None | Some(RangeBound::Unbounded) => Version::default(),
        Some(RangeBound::Version(bound)) if bound.kind == VersionBoundKind::Inclusive => {
            bound.version.clone()
        }
        Some(RangeBound::Version(bound)) => Version {
            patch: bound.version.patch.saturating_add(1),
            ..bound.version.clone()
        },
    }
}
