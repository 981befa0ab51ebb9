//! Deno's caches of registry documents and unpacked tarballs, fed by our HTTP client.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use deno_cache_dir::npm::NpmCacheDir;
use deno_error::JsErrorBox;
use deno_npm::registry::{
    NpmPackageInfo, NpmPackageVersionDistInfo, NpmPackageVersionDistInfoIntegrity,
};
use deno_npm_cache::{
    DownloadError, NpmCache, NpmCacheHttpClient, NpmCacheHttpClientBytesResponse,
    NpmCacheHttpClientResponse, NpmCacheSetting, NpmPackumentFormat, RegistryInfoProvider,
    TarballCache, maybe_auth_header_value_for_npm_registry,
};
use deno_npmrc::{RegistryConfig, ResolvedNpmRc};
use deno_semver::Version;
use deno_semver::package::PackageNv;
use hookhost_discovery::without_credentials;
use sys_traits::impls::RealSys;
use tokio::sync::{Mutex, OwnedMutexGuard};
use url::Url;

use super::downloads;
use super::http::{Http, Reply, Request};
use crate::checksum::Checksum;
use crate::config::Cutoff;
use crate::error::{At, Error};
use crate::files;
use crate::installer::Settings;
use crate::spec::is_package_name;

/// Starts the names of packages that come from no registry. No real name starts like this.
pub(super) const LOCAL_PREFIX: &str = "_local-";
const ACCEPT_PACKUMENT: &str =
    "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*";

pub(super) struct Fetcher {
    pub(super) cutoff: Option<Cutoff>,
    packuments: RegistryInfoProvider<Client, RealSys>,
    npmrc: Arc<ResolvedNpmRc>,
    http: Arc<Http>,
    cache: Arc<NpmCache<RealSys>>,
    /// The tarballs that earlier releases unpacked beside the registry documents, and hard-linked into
    /// installs. They serve only when nothing can be downloaded.
    linked_cache: Arc<NpmCache<RealSys>>,
    tarballs: Arc<TarballCache<Client, RealSys>>,
    turns: RefCell<HashMap<String, Arc<Mutex<()>>>>,
}

impl Fetcher {
    pub(super) fn new(settings: &Settings) -> Result<Self, Error> {
        let npmrc = Arc::new(settings.config.registries()?);
        let http = Arc::new(Http::new(settings)?);
        let cache_in = |name: &str, setting| {
            let folder = settings.downloads.join(name);
            std::fs::create_dir_all(&folder).at(&folder)?;
            let folder = NpmCacheDir::new(&RealSys, folder, npmrc.get_all_known_registries_urls());
            let cache = NpmCache::new(Arc::new(folder), RealSys, setting, npmrc.clone());
            Ok::<_, Error>(Arc::new(cache))
        };

        // Registry documents are revalidated whenever we may connect; a tarball never changes.
        let freshness = if settings.offline {
            NpmCacheSetting::Use
        } else {
            NpmCacheSetting::ReloadAll
        };
        let linked_cache = cache_in("npm", freshness)?;
        let cutoff = Cutoff::of(&settings.config)?;
        // Only the full documents have dates.
        let format = match cutoff.is_some() && !settings.offline {
            true => NpmPackumentFormat::Full,
            false => NpmPackumentFormat::Abbreviated,
        };
        let packuments = RegistryInfoProvider::new(
            linked_cache.clone(),
            Arc::new(Client::Packuments(http.clone(), format)),
            npmrc.clone(),
            format,
        );
        let cache = cache_in("packages", NpmCacheSetting::Use)?;
        let client = Arc::new(Client::Tarballs(http.clone(), npmrc.clone()));
        let tarballs = Arc::new(TarballCache::new(
            cache.clone(),
            client,
            RealSys,
            npmrc.clone(),
            None,
        ));
        Ok(Self {
            cutoff,
            packuments,
            npmrc,
            http,
            cache,
            linked_cache,
            tarballs,
            turns: RefCell::default(),
        })
    }

    /// The registry's list of a package's versions.
    pub(super) async fn packument(&self, name: &str) -> Result<Arc<NpmPackageInfo>, Error> {
        // A name like `../x` would become a path.
        let found = match is_package_name(name) {
            true => self.packuments.maybe_package_info(name).await,
            false => Ok(None),
        };
        match found.map_err(|error| Error::failed(&error))? {
            Some(packument) if is_package_name(&packument.name) => Ok(packument),
            Some(packument) => Err(Error::Failed(format!(
                "the registry gave a package the invalid name {:?}",
                packument.name.as_str()
            ))),
            None => Err(Error::NotFound(format!(
                "the package {name} was not found in the registry {}",
                self.npmrc.get_registry_url(name)
            ))),
        }
    }

    /// Lets a later install ask again for the documents that failed.
    pub(super) fn forget_failures(&self) {
        self.packuments.clear_memory_cache();
    }

    /// Waits for other installs that are fetching this package, so that it is fetched once.
    pub(super) async fn turn_for(&self, label: String) -> OwnedMutexGuard<()> {
        let turn = self.turns.borrow_mut().entry(label).or_default().clone();
        turn.lock_owned().await
    }

    /// The folder that a tarball with this checksum was unpacked into, if one was.
    pub(super) fn downloaded(&self, package: &PackageNv, checksum: &Checksum) -> Option<PathBuf> {
        let by_name = (is_package_name(&package.name))
            .then(|| self.cache.package_folder_for_nv(package))
            .filter(|folder| downloads::checksum(folder).as_ref() == Some(checksum));
        let by_content = self.cache.package_folder_for_nv(&named_after(checksum));
        (by_name.into_iter().chain([by_content])).find(|folder| downloads::is_whole(folder))
    }

    /// The folder with a registry package's verified files.
    pub(super) async fn package(
        &self,
        package: &PackageNv,
        dist: &NpmPackageVersionDistInfo,
    ) -> Result<PathBuf, Error> {
        if dist.tarball.is_empty() {
            return Err(no_tarball(package));
        }
        let folder = self.cache.package_folder_for_nv(package);
        downloads::discard_if_damaged(&folder)?;
        let is_new = !folder.exists();
        match self.tarballs.ensure_package(package, dist).await {
            Ok(()) => {
                if is_new {
                    downloads::note_checksum(&folder, listed_checksum(dist))?;
                }
                downloads::seal(folder).await
            }
            Err(error) => Some(self.linked_cache.package_folder_for_nv(package))
                .filter(|linked| downloads::looks_untouched(linked))
                .ok_or_else(|| Error::failed(&error)),
        }
    }

    /// Downloads a registry's tarball, and leaves it to the caller to check.
    pub(super) async fn download_listed(
        &self,
        package: &PackageNv,
        dist: &NpmPackageVersionDistInfo,
    ) -> Result<Vec<u8>, Error> {
        let url = Url::parse(&dist.tarball).map_err(|_| no_tarball(package))?;
        let url = self.npmrc.replace_tarball_url(url, &package.name);
        self.download(&url, Some(&package.name)).await
    }

    /// Downloads a tarball. That of a `package` may get its registry's credentials.
    pub(super) async fn download(
        &self,
        url: &Url,
        package: Option<&str>,
    ) -> Result<Vec<u8>, Error> {
        let config = match package {
            Some(name) => self.npmrc.tarball_config_for_package(url, name),
            None => self.npmrc.tarball_config(url),
        };
        let config = config.filter(|_| !is_downgrade(&self.npmrc, url));
        let authorization =
            config.and_then(|config| maybe_auth_header_value_for_npm_registry(config).ok()?);
        let request = Request {
            url,
            accept: "*/*",
            authorization: authorization.as_deref(),
            etag: None,
        };
        match self.http.get(&request).await? {
            Reply::Body { bytes, .. } => Ok(bytes),
            _ => Err(Error::NotFound(format!(
                "there is no tarball at {}",
                without_credentials(url.as_str())
            ))),
        }
    }

    /// Unpacks a tarball into the cache, under a name made from the checksum that it has.
    pub(super) async fn unpack(
        &self,
        label: &str,
        bytes: Vec<u8>,
        checksum: &Checksum,
    ) -> Result<PathBuf, Error> {
        let package = named_after(checksum);
        let mut dist = NpmPackageVersionDistInfo::default();
        dist.tarball = "data:,".to_owned();
        let client = Arc::new(Client::Given(bytes));
        let tarballs = Arc::new(TarballCache::new(
            self.cache.clone(),
            client,
            RealSys,
            self.npmrc.clone(),
            None,
        ));
        let folder = self.cache.package_folder_for_nv(&package);
        downloads::discard_if_damaged(&folder)?;
        match tarballs.ensure_package(&package, &dist).await {
            Ok(()) => downloads::seal(folder).await,
            Err(error) => {
                let cause = Error::failed(std::error::Error::source(&error).unwrap_or(&error));
                Err(Error::Failed(format!("cannot unpack {label}: {cause}")))
            }
        }
    }
}

fn named_after(checksum: &Checksum) -> PackageNv {
    let name = format!("{LOCAL_PREFIX}{}", files::digest(checksum.to_string()));
    PackageNv {
        name: name.as_str().into(),
        version: Version::default(),
    }
}

fn no_tarball(package: &PackageNv) -> Error {
    Error::Failed(format!("the registry lists no tarball for {package}"))
}

pub(super) fn listed_checksum(dist: &NpmPackageVersionDistInfo) -> Option<Checksum> {
    match dist.integrity() {
        NpmPackageVersionDistInfoIntegrity::LegacySha1Hex(hex) => Checksum::from_sha1_hex(hex),
        other => other.for_lockfile()?.into_owned().try_into().ok(),
    }
}

/// Whether `url` is a plain HTTP address on the host of an HTTPS registry.
fn is_downgrade(npmrc: &ResolvedNpmRc, url: &Url) -> bool {
    let is_its_registry =
        |registry: &Url| registry.scheme() == "https" && registry.authority() == url.authority();
    url.scheme() == "http"
        && npmrc
            .get_all_known_registries_urls()
            .iter()
            .any(is_its_registry)
}

/// Where Deno's caches get their bytes.
#[derive(Debug)]
pub(super) enum Client {
    Packuments(Arc<Http>, NpmPackumentFormat),
    Tarballs(Arc<Http>, Arc<ResolvedNpmRc>),
    Given(Vec<u8>),
}

#[async_trait(?Send)]
impl NpmCacheHttpClient for Client {
    async fn download_with_retries_on_any_tokio_runtime(
        &self,
        url: Url,
        authorization: Option<String>,
        etag: Option<String>,
        _: Option<&RegistryConfig>,
    ) -> Result<NpmCacheHttpClientResponse, DownloadError> {
        let mut request = Request {
            url: &url,
            accept: "*/*",
            authorization: authorization.as_deref(),
            etag: etag.as_deref(),
        };
        let reply = match self {
            Self::Packuments(http, NpmPackumentFormat::Abbreviated) => {
                request.accept = ACCEPT_PACKUMENT;
                http.get(&request).await
            }
            Self::Packuments(http, NpmPackumentFormat::Full) => {
                // The tag may be that of a short document, which would then pass for a full one.
                (request.accept, request.etag) = ("application/json", None);
                http.get(&request).await
            }
            Self::Tarballs(http, npmrc) => {
                request.authorization.take_if(|_| is_downgrade(npmrc, &url));
                http.get(&request).await
            }
            Self::Given(bytes) => Ok(Reply::Body {
                bytes: bytes.clone(),
                etag: None,
            }),
        };
        match reply {
            Ok(Reply::Body { bytes, etag }) => Ok(NpmCacheHttpClientResponse::Bytes(
                NpmCacheHttpClientBytesResponse { bytes, etag },
            )),
            Ok(Reply::NotModified) => Ok(NpmCacheHttpClientResponse::NotModified),
            Ok(Reply::NotFound) => Ok(NpmCacheHttpClientResponse::NotFound),
            Err(error) => Err(DownloadError {
                status_code: None,
                error: JsErrorBox::generic(error.to_string()),
            }),
        }
    }
}
