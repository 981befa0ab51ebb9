//! The host, as the engine in a worker sees it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::StreamExt;
use hookhost_bus::tools::{PermissionRequest, ToolUpdate};
use hookhost_context::{Client, Context, Output, Reply, Request};
use hookhost_js::apart::{Entries, Services, StorageCall};
use serde_json::Value;

use super::line::Line;
use crate::wire::{ClientCall, ClientReply, CommandOutput, Errand, Note, Setup};

/// A piece of a response in one message, well within the smallest limit.
const PIECE: usize = 1 << 20;
/// The host looks no further for a refusal.
const LONGEST_FAILURE: usize = 4096;

pub(super) struct Host(pub(super) Arc<Line>);

/// What the plugin is handed. Its `$` runs here, within the confinement.
pub(super) fn context(line: &Arc<Line>, setup: &Setup) -> Result<Context, String> {
    let server_url = setup.server_url.parse();
    let asker = AssertUnwindSafe(line.clone());
    let project_id = move || asker.ask_now(&Errand::ProjectId).unwrap_or_default();
    let context = Context::new(&setup.directory, setup.git_root.clone())
        .mirroring_project(setup.project_time, project_id)
        .with_output_limit(setup.limits.max_command_output)
        .with_server_url(server_url.map_err(|cause| format!("`serverUrl` has {cause}"))?)
        .with_client(Arc::new(Host(line.clone())));
    if !setup.stands_in {
        return Ok(context);
    }
    let line = line.clone();
    Ok(context.with_shell_stand_in(move |command| {
        let output = line.ask_now::<Option<CommandOutput>>(&Errand::StandIn(command.into()));
        let (code, stdout, stderr) =
            output.unwrap_or_else(|it| Some((1, Vec::new(), it.into())))?;
        Some(Output::new(code, stdout, stderr))
    }))
}

#[async_trait]
impl Client for Host {
    async fn send(&self, request: Request) -> Reply {
        let call = ClientCall {
            operation: request.operation,
            method: request.method,
            path: request.path,
            query: request.query,
            body: request.body,
        };
        match self.0.ask(Errand::Client(call)).await {
            Ok(ClientReply::Json(status, body)) => Reply::Json { status, body },
            Ok(ClientReply::Events(number)) => {
                let subscription = Subscription(self.0.clone(), number);
                Reply::Events(futures::stream::unfold(subscription, Subscription::next).boxed())
            }
            Err(cause) => Reply::error(500, "UnknownError", format!("the call failed: {cause}")),
        }
    }
}

struct Subscription(Arc<Line>, u64);

impl Subscription {
    async fn next(self) -> Option<(Value, Self)> {
        let mut events: Vec<Value> = self.0.ask(Errand::NextEvent(self.1)).await.ok()?;
        Some((events.pop()?, self))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.0.tell(&Note::Unsubscribe(self.1));
    }
}

#[async_trait]
impl Services for Host {
    fn report(&self, supervisor: u32, update: ToolUpdate) {
        self.0.tell(&Note::Report(supervisor, update));
    }

    async fn ask(&self, supervisor: u32, request: PermissionRequest) -> bool {
        self.0.ask(Errand::Ask(supervisor, request)).await == Ok(true)
    }

    async fn credential(&self, object: u32) -> Value {
        (self.0.ask(Errand::Credential(object)).await).unwrap_or_default()
    }

    fn take_bytes(&self, object: u32) -> Vec<u8> {
        let text: String = (self.0.ask_now(&Errand::TakeBytes(object))).unwrap_or_default();
        BASE64_STANDARD.decode(text).unwrap_or_default()
    }

    fn give_bytes(&self, object: u32, bytes: &[u8]) -> usize {
        for piece in bytes.chunks(PIECE) {
            (self.0).tell(&Note::GiveBytes(object, BASE64_STANDARD.encode(piece)));
        }
        bytes.len()
    }

    async fn store(&self, call: StorageCall) -> Result<Entries, String> {
        self.0.ask(Errand::Store(call)).await?
    }

    fn report_failure(&self, text: &[u8]) {
        let start = &text[..text.len().min(LONGEST_FAILURE)];
        if !start.is_empty() {
            (self.0).tell(&Note::Failed(String::from_utf8_lossy(start).into_owned()));
        }
    }

    fn claim_address(&self, address: &str) -> bool {
        self.0.ask_now(&Errand::ClaimAddress(address.into())) == Ok(true)
    }
}
