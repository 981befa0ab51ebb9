//! A loaded plugin as its tools and `auth` hooks reach it, in this process or another.

use std::sync::Arc;

use async_trait::async_trait;
use hookhost_bus::Limits;
use hookhost_bus::script::Failure;
use hookhost_runtime::{Lease, Task};
use serde_json::Value;

use crate::desk::Desk;

/// What runs a plugin's tasks. The plugin stays loaded for as long as this is held.
#[async_trait]
pub trait Instance: Send + Sync {
    /// The plugin's name.
    fn id(&self) -> &Arc<str>;
    /// The limits that it runs under.
    fn limits(&self) -> &Limits;
    /// Runs a task in its name.
    async fn run(&self, task: Task) -> Result<Value, Failure>;
    /// Starts a task whose end nobody waits for.
    fn start(&self, task: Task);
}

/// An instance, and the desk that answers its tasks.
#[derive(Clone)]
pub struct Served {
    /// The plugin.
    pub instance: Arc<dyn Instance>,
    /// Where its ops end up.
    pub desk: Arc<Desk>,
}

#[async_trait]
impl Instance for Lease {
    fn id(&self) -> &Arc<str> {
        Self::id(self)
    }

    fn limits(&self) -> &Limits {
        Self::limits(self)
    }

    async fn run(&self, task: Task) -> Result<Value, Failure> {
        Self::run(self, task).await
    }

    fn start(&self, task: Task) {
        Self::start(self, task);
    }
}
