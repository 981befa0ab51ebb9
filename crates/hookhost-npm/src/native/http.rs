//! Downloads: proxies, certificates, redirects, retries and limits.

use std::time::Duration;

use hookhost_discovery::without_credentials;
use reqwest::header::{ACCEPT, AUTHORIZATION, ETAG, IF_NONE_MATCH, LOCATION};
use reqwest::{Certificate, Client, NoProxy, Proxy, Response, StatusCode};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use crate::config::Config;
use crate::error::Error;
use crate::installer::Settings;

const MAX_REQUESTS: usize = 32;
const MAX_REDIRECTS: usize = 10;
const MAX_BODY_BYTES: usize = 1 << 30;
const MAX_SILENCE: Duration = Duration::from_secs(20);
/// A body that grows by less than this within the silence limit has stalled, even if it drips.
const MIN_PROGRESS_BYTES: usize = 4096;
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];

pub(super) struct Request<'a> {
    pub(super) url: &'a Url,
    pub(super) accept: &'a str,
    pub(super) authorization: Option<&'a str>,
    pub(super) etag: Option<&'a str>,
}

pub(super) enum Reply {
    Body {
        bytes: Vec<u8>,
        etag: Option<String>,
    },
    NotModified,
    NotFound,
}

/// A failed attempt, and whether another could succeed.
enum Failure {
    Transient(String),
    Final(String),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Transient(Error::failed(&error.without_url()).to_string())
    }
}

#[derive(Debug)]
pub(super) struct Http {
    /// Absent when offline.
    client: Option<Client>,
    permits: Semaphore,
    silence: Duration,
}

impl Http {
    pub(super) fn new(settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            client: (!settings.offline)
                .then(|| client(&settings.config))
                .transpose()?,
            permits: Semaphore::new(MAX_REQUESTS),
            silence: MAX_SILENCE.min(settings.timeout / 2),
        })
    }

    pub(super) async fn get(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            match (self.attempt(request).await, delays.next()) {
                (Ok(reply), _) => return Ok(reply),
                (Err(Failure::Transient(_)), Some(delay)) => tokio::time::sleep(delay).await,
                (Err(Failure::Transient(reason) | Failure::Final(reason)), _) => {
                    let url = without_credentials(request.url.as_str());
                    return Err(Error::Failed(format!("cannot fetch {url}: {reason}")));
                }
            }
        }
    }

    async fn attempt(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        let _permit = self.permits.acquire().await;
        let response = timeout(self.silence, self.send(request))
            .await
            .map_err(|_| self.stalled())??;
        let status = response.status();
        let answered = format!("the server answered {status}");
        match status {
            StatusCode::OK => {
                let etag = response
                    .headers()
                    .get(ETAG)
                    .and_then(|etag| etag.to_str().ok())
                    .map(str::to_owned);
                Ok(Reply::Body {
                    bytes: self.read(response).await?,
                    etag,
                })
            }
            StatusCode::NOT_MODIFIED if request.etag.is_some() => Ok(Reply::NotModified),
            StatusCode::NOT_FOUND => Ok(Reply::NotFound),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(Failure::Final(format!(
                "{answered}; check the credentials for it in .npmrc"
            ))),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => {
                Err(Failure::Transient(answered))
            }
            _ if status.is_server_error() => Err(Failure::Transient(answered)),
            _ => Err(Failure::Final(answered)),
        }
    }

    /// Follows redirects by hand, so that credentials go only to the origin they are for.
    async fn send(&self, request: &Request<'_>) -> Result<Response, Failure> {
        let client = self
            .client
            .as_ref()
            .ok_or(Failure::Final("offline".to_owned()))?;
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut builder = client.get(url.clone()).header(ACCEPT, request.accept);
            if let Some(authorization) = request.authorization
                && url.origin() == request.url.origin()
            {
                let mut value =
                    reqwest::header::HeaderValue::from_str(authorization).map_err(|_| {
                        Failure::Final("its token in .npmrc holds a control character".to_owned())
                    })?;
                value.set_sensitive(true);
                builder = builder.header(AUTHORIZATION, value);
            }
            if let Some(etag) = request.etag {
                builder = builder.header(IF_NONE_MATCH, etag);
            }
            let response = builder.send().await?;
            let location = response
                .headers()
                .get(LOCATION)
                .and_then(|to| url.join(to.to_str().ok()?).ok());
            match location.filter(|_| response.status().is_redirection()) {
                Some(next) if url.scheme() == "https" && next.scheme() != "https" => {
                    return Err(Failure::Final(
                        "it redirects from HTTPS to an unencrypted address".to_owned(),
                    ));
                }
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err(Failure::Final("too many redirects".to_owned()))
    }

    async fn read(&self, mut response: Response) -> Result<Vec<u8>, Failure> {
        let announced = response.content_length().unwrap_or(0);
        let mut body = Vec::new();
        let (mut deadline, mut checkpoint) = (Instant::now() + self.silence, 0);
        while announced.max(body.len() as u64) <= MAX_BODY_BYTES as u64 {
            let Some(chunk) = timeout_at(deadline, response.chunk())
                .await
                .map_err(|_| self.stalled())??
            else {
                return Ok(body);
            };
            body.extend_from_slice(&chunk);
            if body.len() >= checkpoint + MIN_PROGRESS_BYTES {
                (deadline, checkpoint) = (Instant::now() + self.silence, body.len());
            }
        }
        Err(Failure::Final("it is larger than 1 GiB".to_owned()))
    }

    fn stalled(&self) -> Failure {
        Failure::Final(format!(
            "timed out: the server stalled for {:?}",
            self.silence
        ))
    }
}

fn client(config: &Config) -> Result<Client, Error> {
    let proxies = proxies(config)?;
    let builder = || {
        let builder = Client::builder()
            .user_agent(concat!("hookhost/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy();
        proxies
            .iter()
            .cloned()
            .fold(builder, reqwest::ClientBuilder::proxy)
    };
    let certificates = certificates(config);
    builder()
        .tls_certs_merge(certificates.clone())
        .build()
        // A machine with no CA store can still reach a plain HTTP registry.
        .or_else(|_| builder().tls_certs_only(certificates).build())
        .map_err(|error| Error::failed(&error))
}

fn proxies(config: &Config) -> Result<Vec<Proxy>, Error> {
    let env = &config.env;
    let exceptions = config
        .get("noproxy")
        .or(env.either_case("no_proxy"))
        .and_then(NoProxy::from_string);
    let https = config
        .get("https-proxy")
        .or(config.get("proxy"))
        .or(env.either_case("https_proxy"));
    let http = config.get("proxy").or(env.either_case("http_proxy"));
    let any = env.either_case("all_proxy");
    [
        ("https-proxy", https.or(any).map(Proxy::https)),
        ("proxy", http.or(any).map(Proxy::http)),
    ]
    .into_iter()
    .filter_map(|(key, proxy)| Some((key, proxy?)))
    .map(|(key, proxy)| match proxy {
        Ok(proxy) => Ok(proxy.no_proxy(exceptions.clone())),
        Err(_) => Err(Error::Setting {
            key: key.to_owned(),
            reason: "is not a proxy's URL".to_owned(),
        }),
    })
    .collect()
}

/// The authorities trusted besides the system's. A variable left over from another machine must
/// not stop every install, so an unreadable file is only a warning.
fn certificates(config: &Config) -> Vec<Certificate> {
    let files = [
        config.get("cafile"),
        config.env.get("SSL_CERT_FILE"),
        config.env.get("NODE_EXTRA_CA_CERTS"),
    ];
    let read = |file: &str| -> Result<_, Box<dyn std::error::Error>> {
        Ok(Certificate::from_pem_bundle(&std::fs::read(file)?)?)
    };
    files
        .into_iter()
        .flatten()
        .filter_map(|file| {
            read(file)
                .inspect_err(|error| tracing::warn!(%error, "cannot read certificates from {file}"))
                .ok()
        })
        .flatten()
        .collect()
}
