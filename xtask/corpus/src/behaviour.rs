//! Plays calls against a plugin, and compares the results with those that Bun gave.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hookhost::auth::Authorization;
use hookhost::context::{Client, Reply, Request};
use hookhost::tools::ToolRequest;
use hookhost::{Builder, Host, Payload, async_trait};
use parking_lot::Mutex;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::pattern;

const SESSION: &str = "ses_1";
const PATIENCE: Duration = Duration::from_secs(10);

/// An entry of `behaviours.json`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Behaviour {
    pub(crate) package: String,
    pub(crate) shows: String,
    /// Written into the project first.
    #[serde(default)]
    files: BTreeMap<PathBuf, String>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    call: Call,
    /// A pattern for the call's `output` or `error`, and for the client `requests` that it made.
    expect: Value,
    /// Text to find in the output. It replaces `$1` in the arguments of later tools.
    remember: Option<String>,
    /// Calls again until the result is as expected, for what happens in the background.
    #[serde(default)]
    repeat: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum Call {
    Hook {
        name: String,
        input: Value,
        #[serde(default)]
        output: Value,
    },
    Tool {
        name: String,
        args: Value,
    },
    /// Starts the auth method with this index.
    Authorize(usize),
}

/// An agent that accepts every request and keeps it.
#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<Value>>>);

#[async_trait]
impl Client for Recorder {
    async fn send(&self, request: Request) -> Reply {
        let Request {
            method, path, body, ..
        } = request;
        self.0
            .lock()
            .push(json!({ "method": method, "path": path, "body": body }));
        Reply::ok(json!({}))
    }
}

impl Behaviour {
    pub(crate) async fn check(&self, builder: Builder) -> Result<()> {
        for (path, content) in &self.files {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, content)?;
        }
        let recorder = Recorder::default();
        let host = builder.client(recorder.clone()).build().await?;
        let mut remembered = String::new();
        for (number, step) in (1..).zip(&self.steps) {
            let played = step.play(&host, &recorder, &mut remembered).await;
            played.with_context(|| format!("step {number}"))?;
        }
        host.shutdown().await;
        Ok(())
    }
}

impl Step {
    async fn play(&self, host: &Host, recorder: &Recorder, remembered: &mut String) -> Result<()> {
        let start = Instant::now();
        let result = loop {
            recorder.0.lock().clear();
            let mut result = self.call.make(host, remembered).await?;
            result["requests"] = recorder.0.lock().clone().into();
            match pattern::check("result", &self.expect, &result) {
                Ok(()) => break result,
                Err(_) if self.repeat && start.elapsed() < PATIENCE => {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                Err(error) => return Err(error.context(result)),
            }
        };
        if let Some(pattern) = &self.remember {
            let output = result["output"].as_str().unwrap_or_default();
            let found = Regex::new(pattern)?.find(output);
            *remembered = found
                .with_context(|| format!("/{pattern}/ is not in {output}"))?
                .as_str()
                .to_owned();
        }
        Ok(())
    }
}

impl Call {
    async fn make(&self, host: &Host, remembered: &str) -> Result<Value> {
        let outcome = match self {
            Self::Hook {
                name,
                input,
                output,
            } => {
                let mut payload = Payload::new(name.parse()?, input.clone(), output.clone())?;
                let verdict = host.dispatch(&mut payload).await;
                match verdict.reason.clone().filter(|_| verdict.is_deny()) {
                    Some(reason) => Err(reason),
                    None => Ok(payload.into_output().into()),
                }
            }
            Self::Tool { name, args } => {
                let args = serde_json::from_str(&args.to_string().replace("$1", remembered))?;
                let mut request = ToolRequest::new(name, args);
                request.session_id = SESSION.to_owned();
                let result = host.call_tool(request).await;
                result
                    .map(|result| result.output.into())
                    .map_err(|error| error.to_string())
            }
            Self::Authorize(method) => Ok(authorize(host, *method).await?),
        };
        Ok(outcome.map_or_else(
            |error| json!({ "error": error }),
            |output: Value| json!({ "output": output }),
        ))
    }
}

async fn authorize(host: &Host, method: usize) -> Result<Value> {
    let auth = host.auth().pop().context("there is no auth hook")?;
    match auth.authorize(method, &Default::default()).await? {
        Authorization::Browser(flow) => {
            Ok(json!({ "url": flow.url, "needs_code": flow.needs_code }))
        }
        other => bail!("expected a page to open, and got {other:?}"),
    }
}
