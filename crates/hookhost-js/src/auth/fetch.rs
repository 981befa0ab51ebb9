//! The `fetch` function that a `loader` returns.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::Stream;
use serde::Deserialize;
use serde_json::json;

use super::Error;
use super::remote::Remote;

/// A plugin's own `fetch`, which signs, rewrites or reroutes requests to its provider.
#[derive(Clone)]
pub struct Fetch(pub(super) Arc<Remote>);

/// A response's body, read as it arrives. Dropping it aborts the request.
pub struct Body {
    response: Remote,
    /// The plugin may ask for its credential for as long as it streams.
    _loader: Arc<Remote>,
}

#[derive(Deserialize)]
struct Head {
    status: u16,
    headers: Vec<(String, String)>,
}

impl Fetch {
    /// Sends a request, and returns once the response's headers are there.
    ///
    /// # Errors
    /// If the plugin's function throws, as it does when the network fails.
    pub async fn send(
        &self,
        request: http::Request<impl Into<Vec<u8>>>,
    ) -> Result<http::Response<Body>, Error> {
        let (head, body) = request.into_parts();
        let response = Remote::new(&self.0.plugin, None);
        *response.bytes.lock() = body.into();
        let mut headers = BTreeMap::<&str, String>::new();
        for (name, value) in &head.headers {
            // In `fetch`, a header's value has one character for each byte.
            let value: String = value.as_bytes().iter().copied().map(char::from).collect();
            headers
                .entry(name.as_str())
                .and_modify(|all| *all = format!("{all}, {value}"))
                .or_insert(value);
        }
        let argument = json!({
            "loader": self.0.number(),
            "url": head.uri.to_string(),
            "method": head.method.as_str(),
            "headers": headers,
        });
        let Head { status, headers } = response.ask("fetch", argument, None).await?;

        let mut builder = http::Response::builder().status(status);
        for (name, value) in headers {
            builder = builder.header(
                name,
                value.chars().map(|byte| byte as u8).collect::<Vec<_>>(),
            );
        }
        let body = Body {
            response,
            _loader: self.0.clone(),
        };
        builder
            .body(body)
            .map_err(|error| self.0.plugin.unusable(&error))
    }
}

impl Body {
    /// The next piece, or `None` at the end.
    ///
    /// # Errors
    /// If the stream breaks off.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let more: bool = self.response.ask("read", json!({}), None).await?;
        // A read whose future was dropped has left its piece here too.
        let chunk = std::mem::take(&mut *self.response.bytes.lock());
        Ok((more || !chunk.is_empty()).then_some(chunk))
    }

    /// The pieces, as a stream.
    pub fn into_stream(self) -> impl Stream<Item = Result<Vec<u8>, Error>> + Send {
        futures::stream::try_unfold(self, |mut body| async {
            Ok(body.chunk().await?.map(|chunk| (chunk, body)))
        })
    }
}
