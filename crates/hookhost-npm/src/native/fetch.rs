//! Deno's caches of registry documents and unpacked tarballs, fed by our HTTP client.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use deno_cache_dir::npm::NpmCacheDir;
use deno_error::JsErrorBox;
use deno_npm::registry::NpmPackageVersionDistInfo;
use deno_npm_cache::{
    DownloadError, NpmCache, NpmCacheHttpClient, NpmCacheHttpClientBytesResponse,
    NpmCacheHttpClientResponse, NpmCacheSetting, NpmPackumentFormat, RegistryInfoProvider,
    TarballCache, maybe_auth_header_value_for_npm_registry,
};
use deno_npmrc::{RegistryConfig, ResolvedNpmRc};
use deno_semver::Version;
use deno_semver::package::PackageNv;
use hookhost_discovery::without_credentials;
use percent_encoding::percent_decode_str;
use sys_traits::impls::RealSys;
use url::Url;

use super::downloads;
use super::http::{Http, Reply, Request};
use crate::error::{At, Error};
use crate::files;
use crate::installer::Settings;
use crate::spec::is_package_name;

/// Starts the names of packages that come from no registry. No real name starts like this.
pub(super) const LOCAL_PREFIX: &str = "_local-";
const ACCEPT_PACKUMENT: &str =
    "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*";

pub(super) struct Fetcher {
    pub(super) packuments: Arc<RegistryInfoProvider<Client, RealSys>>,
    pub(super) npmrc: Arc<ResolvedNpmRc>,
    http: Arc<Http>,
    cache: Arc<NpmCache<RealSys>>,
    /// The tarballs that earlier releases unpacked beside the registry documents, and hard-linked into
    /// installs. They serve only when nothing can be downloaded.
    linked_cache: Arc<NpmCache<RealSys>>,
    tarballs: Arc<TarballCache<Client, RealSys>>,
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
        let packuments = RegistryInfoProvider::new(
            linked_cache.clone(),
            Arc::new(Client::Packuments(http.clone())),
            npmrc.clone(),
            NpmPackumentFormat::Abbreviated,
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
            packuments: Arc::new(packuments),
            npmrc,
            http,
            cache,
            linked_cache,
            tarballs,
        })
    }

    /// The folder with a registry package's verified files.
    pub(super) async fn package(
        &self,
        package: &PackageNv,
        dist: &NpmPackageVersionDistInfo,
    ) -> Result<PathBuf, Error> {
        // The name is the registry's word, and becomes a path.
        if !is_package_name(&package.name) {
            return Err(Error::Failed(format!(
                "the registry gave a package the invalid name {:?}",
                package.name.as_str()
            )));
        }
        let folder = self.cache.package_folder_for_nv(package);
        downloads::discard_if_damaged(&folder)?;
        match self.tarballs.ensure_package(package, dist).await {
            Ok(()) => downloads::seal(folder).await,
            Err(error) => Some(self.linked_cache.package_folder_for_nv(package))
                .filter(|linked| downloads::looks_untouched(linked))
                .ok_or_else(|| Error::failed(&error)),
        }
    }

    /// Downloads a tarball that no registry lists.
    pub(super) async fn download(&self, url: &Url) -> Result<Vec<u8>, Error> {
        let config = self
            .npmrc
            .tarball_config(url)
            .filter(|_| !is_downgrade(&self.npmrc, url));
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

    /// Unpacks a tarball into the cache, under a name made from its content.
    pub(super) async fn unpack(&self, bytes: Vec<u8>) -> Result<PathBuf, String> {
        let name = format!("{LOCAL_PREFIX}{}", files::digest(&bytes));
        let package = PackageNv {
            name: name.as_str().into(),
            version: Version::default(),
        };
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
        downloads::discard_if_damaged(&folder).map_err(|error| error.to_string())?;
        match tarballs.ensure_package(&package, &dist).await {
            Ok(()) => (downloads::seal(folder).await).map_err(|error| error.to_string()),
            Err(error) => {
                Err(Error::failed(std::error::Error::source(&error).unwrap_or(&error)).to_string())
            }
        }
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
    Packuments(Arc<Http>),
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
            // Our local names are no registry's business, and a name like `../x` would become a path.
            Self::Packuments(_) if !names_a_package(&url) => Ok(Reply::NotFound),
            Self::Packuments(http) => {
                http.get(&Request {
                    accept: ACCEPT_PACKUMENT,
                    ..request
                })
                .await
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

fn names_a_package(url: &Url) -> bool {
    let name = url.path().rsplit('/').next().unwrap_or_default();
    is_package_name(&percent_decode_str(name).decode_utf8_lossy())
}
