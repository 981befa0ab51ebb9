//! What a plugin's tools, `auth` hooks and `storage` ask of the host, and who answers.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use hookhost_bus::tools::{PermissionRequest, Supervisor, ToolUpdate};
use hookhost_context::Context;
use serde_json::Value;

use crate::auth::Counterpart;
use crate::config::Config;
use crate::lent::Lender;
use crate::setup::storage::{self, Entries, StorageCall};

/// The host, as ops reach it. A number stands for something that it lent to a task.
#[async_trait]
pub trait Services: Send + Sync {
    /// A running tool's `metadata`.
    fn report(&self, supervisor: u32, update: ToolUpdate);
    /// A running tool's `ask`.
    async fn ask(&self, supervisor: u32, request: PermissionRequest) -> bool;
    /// The stored credential, for a `loader`.
    async fn credential(&self, object: u32) -> Value;
    /// The body of a request for a plugin's `fetch`.
    fn take_bytes(&self, object: u32) -> Vec<u8>;
    /// A piece of its response. Gives how many bytes now wait to be read.
    fn give_bytes(&self, object: u32, bytes: &[u8]) -> usize;
    /// A call of `storage`.
    async fn store(&self, call: StorageCall) -> Result<Entries, String>;
    /// Has a version of the plugin in another process close its server at this port or path.
    /// Says whether one did.
    fn claim_address(&self, _address: &str) -> bool {
        false
    }
    /// An error or a command's stderr, which may tell of something that a confinement refused.
    fn report_failure(&self, _text: &[u8]) {}
}

/// The [`Services`] themselves.
pub struct Desk {
    pub(crate) context: Context,
    pub(crate) supervisors: Lender<dyn Supervisor>,
    pub(crate) counterparts: Lender<Counterpart>,
    data_dir: Option<PathBuf>,
    max_payload: usize,
    /// The one plugin that it serves, if that is not to be believed about who it is.
    stranger: Option<Arc<str>>,
}

impl Desk {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            context: config.context.clone(),
            supervisors: Lender::default(),
            counterparts: Lender::default(),
            data_dir: config.data_dir.clone(),
            max_payload: config.bus.settings().limits.max_payload,
            stranger: None,
        }
    }

    /// For one isolated plugin, which reaches only what is its own through it.
    pub fn for_stranger(config: &Config, plugin: Arc<str>) -> Self {
        Self {
            stranger: Some(plugin),
            ..Self::new(config)
        }
    }
}

#[async_trait]
impl Services for Desk {
    fn report(&self, supervisor: u32, update: ToolUpdate) {
        if let Some(supervisor) = self.supervisors.get(supervisor) {
            // A panic must not unwind into the engine.
            let report = std::panic::AssertUnwindSafe(|| supervisor.metadata(update));
            let _reported = std::panic::catch_unwind(report);
        }
    }

    async fn ask(&self, supervisor: u32, request: PermissionRequest) -> bool {
        let Some(supervisor) = self.supervisors.get(supervisor) else {
            return false;
        };
        // In a task, the embedder's code runs outside the engine, where it may dispatch or panic.
        let asking = tokio::spawn(hookhost_bus::within_handler(async move {
            supervisor.ask(request).await
        }));
        asking.await.unwrap_or(false)
    }

    async fn credential(&self, object: u32) -> Value {
        let credentials = (self.counterparts.get(object)).and_then(|it| it.credentials.clone());
        let current = tokio::spawn(async move { Some(credentials?.current().await) });
        current.await.ok().flatten().unwrap_or_default()
    }

    fn take_bytes(&self, object: u32) -> Vec<u8> {
        (self.counterparts.get(object))
            .map(|counterpart| std::mem::take(&mut *counterpart.bytes.lock()))
            .unwrap_or_default()
    }

    fn give_bytes(&self, object: u32, bytes: &[u8]) -> usize {
        self.counterparts.get(object).map_or(0, |counterpart| {
            let mut waiting = counterpart.bytes.lock();
            waiting.extend_from_slice(bytes);
            waiting.len()
        })
    }

    async fn store(&self, mut call: StorageCall) -> Result<Entries, String> {
        let folder = (self.data_dir.clone()).ok_or("this host has no folder for storage")?;
        if call.size() > self.max_payload {
            return Err(storage::too_large(self.max_payload));
        }
        if let Some(plugin) = &self.stranger {
            call.plugin = plugin.to_string();
        }
        let stranger = self.stranger.as_ref().map(|_| storage::Stranger {
            most_bytes: self.max_payload,
        });
        let served = tokio::task::spawn_blocking(move || storage::serve(&folder, &call, stranger));
        let served = served.await.map_err(|error| error.to_string())?;
        served.map_err(|error| error.to_string())
    }
}
