//! Calls from plugins to the agent, in the terms of OpenCode's SDK.

#[cfg(feature = "server")]
mod server;
mod standalone;

use std::fmt;

use async_trait::async_trait;
use futures::stream::BoxStream;
use serde_json::{Value, json};

#[cfg(feature = "server")]
pub use self::server::{ServerClient, ServerClientError};
pub use self::standalone::StandaloneClient;
use crate::{Level, log};

/// Answers the calls that plugins make through `client`.
#[async_trait]
pub trait Client: Send + Sync + 'static {
    /// Answers one call. A failure is a reply too: see [`Reply::error`].
    ///
    /// The future is dropped if the plugin aborts the call.
    async fn send(&self, request: Request) -> Reply;
}

/// One call of a plugin.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// The id of the calling plugin.
    pub plugin: String,
    /// The SDK's name for the call, such as `session.prompt`. Empty for a path it does not know.
    pub operation: String,
    /// The HTTP method, in capitals.
    pub method: String,
    /// The percent-encoded path with its parameters filled in, such as `/session/ses_1/message`.
    pub path: String,
    /// The query's names and values, not encoded.
    pub query: Vec<(String, String)>,
    /// The JSON body.
    pub body: Option<Value>,
}

impl Request {
    /// A request with no query and no body.
    pub fn new(
        plugin: impl Into<String>,
        operation: impl Into<String>,
        method: impl Into<String>,
        path: impl Into<String>,
    ) -> Self {
        Self {
            plugin: plugin.into(),
            operation: operation.into(),
            method: method.into(),
            path: path.into(),
            query: Vec::new(),
            body: None,
        }
    }

    /// Adds a query parameter.
    #[must_use]
    pub fn with_query(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.query.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    #[must_use]
    pub fn with_body(mut self, body: Value) -> Self {
        self.body = Some(body);
        self
    }

    /// Logs a body of the form `{title?, message, extra?}`, at the level its `level_key` names.
    pub(crate) fn log_body(&self, level_key: &str) {
        let body = self.body.as_ref().unwrap_or(&Value::Null);
        let level = match body[level_key].as_str() {
            Some("warning") => Level::WARN,
            name => name
                .and_then(|name| name.parse().ok())
                .unwrap_or(Level::INFO),
        };
        let message = match (body["title"].as_str(), &body["message"]) {
            (Some(title), Value::String(message)) => format!("{title}: {message}"),
            (None, Value::String(message)) => message.clone(),
            _ => body.to_string(),
        };
        log(&self.plugin, level, &message, body.get("extra"));
    }
}

/// The answer to a [`Request`].
#[non_exhaustive]
pub enum Reply {
    /// One JSON value. The plugin sees it as `data` if the status is 2xx, else as `error`.
    Json {
        /// The HTTP status.
        status: u16,
        /// The value. Ignored if the status is 204.
        body: Value,
    },
    /// The events for `event.subscribe` or `global.event`.
    Events(BoxStream<'static, Value>),
}

impl Reply {
    /// A success.
    pub fn ok(body: impl Into<Value>) -> Self {
        Self::Json {
            status: 200,
            body: body.into(),
        }
    }

    /// A failure in OpenCode's form, `{name, data: {message}}`.
    pub fn error(status: u16, name: &str, message: impl fmt::Display) -> Self {
        let body = json!({ "name": name, "data": { "message": message.to_string() } });
        Self::Json { status, body }
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        match self {
            Self::Json { status, .. } => *status,
            Self::Events(_) => 200,
        }
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json { status, body } => write!(f, "Json({status}, {body})"),
            Self::Events(_) => f.write_str("Events(..)"),
        }
    }
}
