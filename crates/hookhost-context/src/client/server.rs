//! The client that forwards to a running `opencode serve`.

use std::error::Error;
use std::path::Path;
use std::time::Duration;
use std::{fmt, iter};

use async_trait::async_trait;
use futures::{Stream, StreamExt, stream};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Response};
use serde_json::Value;
use url::{Host, Url};

use crate::{Client, Reply, Request};

/// Only connecting is timed: a prompt may rightly take many minutes.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a [`ServerClient`] could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerClientError {
    /// The address is not an HTTP one.
    #[error(
        "the server's address must start with http:// or https://, as in http://127.0.0.1:4096"
    )]
    NotHttp,
    /// TLS could not be set up.
    #[error("cannot set up the connection to the server")]
    Setup(#[source] Box<dyn Error + Send + Sync>),
}

/// Forwards every call to a running `opencode serve`.
///
/// A server that cannot be reached gives a 502 reply. Needs a Tokio runtime.
#[derive(Clone)]
pub struct ServerClient {
    http: reqwest::Client,
    url: Url,
    directory: String,
}

impl ServerClient {
    /// A client of the server at `url`, for the project in `directory`. A user name and password in
    /// `url` are sent as basic authentication.
    pub fn new(url: Url, directory: &Path) -> Result<Self, ServerClientError> {
        let mut http = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT);
        match url.scheme() {
            "https" => {}
            // Loading the system's certificates takes time, and fails where there are none.
            "http" => http = http.tls_certs_only([]),
            _ => return Err(ServerClientError::NotHttp),
        }
        if is_loopback(&url) {
            http = http.no_proxy();
        }
        Ok(Self {
            http: http
                .build()
                .map_err(|error| ServerClientError::Setup(error.into()))?,
            url,
            directory: directory.to_string_lossy().into_owned(),
        })
    }

    async fn forward(&self, method: Method, request: Request) -> reqwest::Result<Reply> {
        let mut url = self.url.clone();
        let base = self.url.path().trim_end_matches('/');
        url.set_path(&format!("{base}/{}", request.path.trim_start_matches('/')));
        url.query_pairs_mut().extend_pairs(&request.query);
        if !request.query.iter().any(|(name, _)| name == "directory") {
            url.query_pairs_mut()
                .append_pair("directory", &self.directory);
        }
        let mut outgoing = self.http.request(method, url);
        if let Some(body) = request.body {
            outgoing = outgoing
                .header(CONTENT_TYPE, "application/json")
                .body(body.to_string());
        }

        let response = outgoing.send().await?;
        let content_type = response.headers().get(CONTENT_TYPE);
        if content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            return Ok(Reply::Events(events(response).boxed()));
        }
        let status = response.status().as_u16();
        Ok(Reply::Json {
            status,
            body: json_or_text(&response.bytes().await?),
        })
    }

    /// The address without its credentials.
    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

#[async_trait]
impl Client for ServerClient {
    async fn send(&self, request: Request) -> Reply {
        let Ok(method) = request.method.parse() else {
            return Reply::error(
                400,
                "BadRequest",
                format!("`{}` is not an HTTP method", request.method),
            );
        };
        self.forward(method, request).await.unwrap_or_else(|error| {
            let error: &dyn Error = &error.without_url();
            let cause = iter::successors(Some(error), |&error| error.source())
                .last()
                .unwrap_or(error);
            let message = format!(
                "no answer from {}: {cause}; is `opencode serve` running?",
                self.origin()
            );
            Reply::error(502, "ServerUnavailable", message)
        })
    }
}

impl fmt::Debug for ServerClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ServerClient").field(&self.origin()).finish()
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

fn json_or_text(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
}

/// The `data` of each server-sent event, until the connection ends.
fn events(response: Response) -> impl Stream<Item = Value> + Send {
    let chunks = stream::unfold(response, |mut response| async {
        Some((response.chunk().await.ok()??, response))
    });
    let (mut line, mut data) = (Vec::new(), Vec::new());
    chunks.flat_map(move |chunk| {
        let mut events = Vec::new();
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            line.extend_from_slice(piece);
            if !line.ends_with(b"\n") {
                break;
            }
            if let Some(field) = line.strip_prefix(b"data:") {
                data.extend_from_slice(field);
            } else if line.trim_ascii().is_empty() && !data.is_empty() {
                events.push(json_or_text(data.trim_ascii()));
                data.clear();
            }
            line.clear();
        }
        stream::iter(events)
    })
}
