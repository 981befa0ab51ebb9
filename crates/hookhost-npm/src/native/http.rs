//! Downloads: proxies, certificates, redirects, retries and limits.

use std::time::{Duration, SystemTime};

use chrono::DateTime;
use hookhost_discovery::without_credentials;
use reqwest::header::{
    ACCEPT, AUTHORIZATION, ETAG, HeaderValue, IF_NONE_MATCH, LOCATION, RETRY_AFTER,
};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, NoProxy, Proxy, Response, StatusCode};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use crate::config::{Config, Patience, Setback};
use crate::error::Error;
use crate::installer::Settings;

const MAX_REQUESTS: usize = 32;
const MAX_REDIRECTS: usize = 10;
const MAX_BODY_BYTES: usize = 1 << 30;
/// A body that grows by less than this within the silence limit has stalled, even if it drips.
const MIN_PROGRESS_BYTES: usize = 4096;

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

/// A failed attempt.
struct Failure {
    reason: String,
    retry: Retry,
}

/// Whether another attempt could succeed, and when.
#[derive(Clone, Copy)]
enum Retry {
    Never,
    Later(Setback),
    After(Duration),
}

impl Retry {
    fn because(self, reason: impl Into<String>) -> Failure {
        Failure {
            reason: reason.into(),
            retry: self,
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let retry = match error.is_redirect() || error.is_builder() {
            true => Retry::Never,
            false => Retry::Later(Setback::Broken),
        };
        retry.because(Error::failed(&error.without_url()).to_string())
    }
}

/// reqwest drops credentials for a hop to another server, but sends them again if that server then
/// redirects to itself. So they go only through a client that never leaves the first.
#[derive(Debug)]
struct Clients {
    anonymous: Client,
    confined: Client,
}

#[derive(Debug)]
pub(super) struct Http {
    /// Absent when offline.
    clients: Option<Clients>,
    permits: Semaphore,
    patience: Patience,
}

impl Http {
    pub(super) fn new(settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            clients: (!settings.offline)
                .then(|| clients(&settings.config))
                .transpose()?,
            permits: Semaphore::new(MAX_REQUESTS),
            patience: Patience::of(&settings.config, settings.timeout)?,
        })
    }

    pub(super) async fn get(&self, request: &Request<'_>) -> Result<Reply, Error> {
        // It is kept through the pauses, so that a server that asks for less does get less.
        let _permit = self.permits.acquire().await;
        let (patience, began, mut retries) = (&self.patience, Instant::now(), 0);
        loop {
            let Failure { reason, retry } = match self.attempt(request).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let pause = match retry {
                Retry::Never => None,
                Retry::Later(setback) => Some(patience.pause(retries, setback)),
                Retry::After(time) => Some(time.max(patience.pause(retries, Setback::Broken))),
            };
            let is_in_time =
                |pause: &Duration| began.elapsed().saturating_add(*pause) < patience.total;
            let url = without_credentials(request.url.as_str());
            let Some(pause) = pause.filter(|pause| retries < patience.retries && is_in_time(pause))
            else {
                return Err(Error::Failed(format!("cannot fetch {url}: {reason}")));
            };
            if pause >= Duration::from_secs(1) {
                tracing::info!("{url}: {reason}; trying again in {pause:.0?}");
            }
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }

    async fn attempt(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        let response = timeout(self.patience.silence, self.send(request))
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
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(Retry::Never.because(format!(
                "{answered}; check the credentials for it in .npmrc"
            ))),
            _ => Err(match (status.as_u16(), retry_after(&response)) {
                (408 | 420 | 429 | 500.., Some(time)) => Retry::After(time)
                    .because(format!("{answered}, and asked for a pause of {time:.0?}")),
                (420 | 429, None) => Retry::Later(Setback::Throttled).because(answered),
                (502..=504, None) => Retry::Later(Setback::Unavailable).because(answered),
                (408 | 500.., None) => Retry::Later(Setback::Broken).because(answered),
                _ => Retry::Never.because(answered),
            }),
        }
    }

    async fn send(&self, request: &Request<'_>) -> Result<Response, Failure> {
        let clients = (self.clients.as_ref()).ok_or_else(|| Retry::Never.because("offline"))?;
        let get = |client: &Client, url: Url| {
            let builder = client.get(url).header(ACCEPT, request.accept);
            (request.etag.into_iter()).fold(builder, |it, etag| it.header(IF_NONE_MATCH, etag))
        };
        let mut url = request.url.clone();
        if request.authorization.is_some() || url.authority().contains('@') {
            let mut first = get(&clients.confined, url).build()?;
            if let Some(authorization) = request.authorization {
                let mut value = HeaderValue::from_str(authorization).map_err(|_| {
                    Retry::Never.because("its token in .npmrc holds a control character")
                })?;
                value.set_sensitive(true);
                first.headers_mut().insert(AUTHORIZATION, value);
            }
            let response = clients.confined.execute(first).await?;
            let location = (response.headers().get(LOCATION))
                .and_then(|to| response.url().join(to.to_str().ok()?).ok());
            match location.filter(|_| response.status().is_redirection()) {
                Some(elsewhere) if !is_downgrade(response.url(), &elsewhere) => url = elsewhere,
                _ => return Ok(response),
            }
        }
        Ok(get(&clients.anonymous, url).send().await?)
    }

    async fn read(&self, mut response: Response) -> Result<Vec<u8>, Failure> {
        let announced = response.content_length().unwrap_or(0);
        let mut body = Vec::new();
        let (mut deadline, mut checkpoint) = (Instant::now() + self.patience.silence, 0);
        while announced.max(body.len() as u64) <= MAX_BODY_BYTES as u64 {
            let Some(chunk) = timeout_at(deadline, response.chunk())
                .await
                .map_err(|_| self.stalled())??
            else {
                return Ok(body);
            };
            body.extend_from_slice(&chunk);
            if body.len() >= checkpoint + MIN_PROGRESS_BYTES {
                (deadline, checkpoint) = (Instant::now() + self.patience.silence, body.len());
            }
        }
        Err(Retry::Never.because("it is larger than 1 GiB"))
    }

    fn stalled(&self) -> Failure {
        Retry::Later(Setback::Broken).because(format!(
            "timed out: the server stalled for {:?}",
            self.patience.silence
        ))
    }
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    text.parse().ok().map(Duration::from_secs).or_else(|| {
        let date = SystemTime::from(DateTime::parse_from_rfc2822(text).ok()?);
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

fn is_downgrade(from: &Url, to: &Url) -> bool {
    from.scheme() == "https" && to.scheme() != "https"
}

fn redirects(is_confined: bool) -> Policy {
    Policy::custom(move |attempt| match attempt.previous().last() {
        Some(last) if is_downgrade(last, attempt.url()) => {
            attempt.error("it redirects from HTTPS to an unencrypted address")
        }
        Some(last) if is_confined && last.origin() != attempt.url().origin() => attempt.stop(),
        _ => Policy::limited(MAX_REDIRECTS).redirect(attempt),
    })
}

fn clients(config: &Config) -> Result<Clients, Error> {
    let (proxies, certificates) = (proxies(config)?, certificates(config));
    let builder = |is_confined| {
        let builder = Client::builder()
            .user_agent(concat!("hookhost/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects(is_confined))
            // An address can have a token in its query.
            .referer(false)
            .no_proxy();
        proxies
            .iter()
            .cloned()
            .fold(builder, reqwest::ClientBuilder::proxy)
    };
    let client = |is_confined| {
        (builder(is_confined)
            .tls_certs_merge(certificates.clone())
            .build())
        // A machine with no CA store can still reach a plain HTTP registry.
        .or_else(|_| {
            builder(is_confined)
                .tls_certs_only(certificates.clone())
                .build()
        })
        .map_err(|error| Error::failed(&error))
    };
    Ok(Clients {
        anonymous: client(false)?,
        confined: client(true)?,
    })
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
