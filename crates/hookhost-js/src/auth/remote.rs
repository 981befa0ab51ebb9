//! Calls into `js/auth/auth.js`, and the objects that stay there between calls.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use deno_core::{Extension, OpState, op2};
use hookhost_bus::script::Failure;
use hookhost_modules::embedded::{self, scripts};
use hookhost_runtime::{Lease, Task};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Credentials, Error};
use crate::lent::{Lender, Loan};

pub(crate) type Counterparts = Arc<Lender<Counterpart>>;

/// What a script's object can reach in Rust.
pub(crate) struct Counterpart {
    credentials: Option<Arc<dyn Credentials>>,
    /// A request's body on its way in, or a response's on its way out.
    pub(super) bytes: Mutex<Vec<u8>>,
}

/// An object in the engine, which is released when this is dropped.
pub(super) struct Remote {
    pub(super) plugin: AuthPlugin,
    counterpart: Arc<Counterpart>,
    loan: Loan<Counterpart>,
}

impl Remote {
    pub(super) fn new(plugin: &AuthPlugin, credentials: Option<Arc<dyn Credentials>>) -> Self {
        let counterpart = Arc::new(Counterpart {
            credentials,
            bytes: Mutex::default(),
        });
        Self {
            plugin: plugin.clone(),
            loan: plugin.counterparts.lend(counterpart.clone()),
            counterpart,
        }
    }

    pub(super) fn number(&self) -> u32 {
        self.loan.number
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        step: &str,
        mut argument: Value,
        timeout: Option<Duration>,
    ) -> Result<T, Error> {
        argument["object"] = self.number().into();
        self.plugin.ask(step, argument, timeout).await
    }
}

impl std::ops::Deref for Remote {
    type Target = Counterpart;

    fn deref(&self) -> &Counterpart {
        &self.counterpart
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let argument = json!({ "step": "release", "object": self.number() });
        let task = Task::new("auth", argument, self.plugin.hook_timeout());
        self.plugin.lease.start(task);
    }
}

/// A plugin, as its `auth` and `provider` hooks reach it.
#[derive(Clone)]
pub(crate) struct AuthPlugin {
    lease: Arc<Lease>,
    counterparts: Counterparts,
}

impl AuthPlugin {
    pub(crate) fn new(lease: Arc<Lease>, counterparts: Counterparts) -> Self {
        Self {
            lease,
            counterparts,
        }
    }

    pub(super) fn id(&self) -> &str {
        self.lease.id()
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        step: &str,
        mut argument: Value,
        timeout: Option<Duration>,
    ) -> Result<T, Error> {
        argument["step"] = step.into();
        let task = Task::new("auth", argument, timeout);
        let _abort_if_dropped = task.abort.clone().drop_guard();
        let answer = self.lease.run(task).await.map_err(|failure| Error {
            plugin: self.lease.id().clone(),
            failure,
        })?;
        serde_json::from_value(answer).map_err(|error| self.unusable(&error))
    }

    pub(super) fn unusable(&self, error: &dyn std::error::Error) -> Error {
        Error {
            plugin: self.lease.id().clone(),
            failure: Failure::Broken(format!("its answer cannot be used: {error}")),
        }
    }

    pub(super) fn hook_timeout(&self) -> Option<Duration> {
        Some(self.lease.limits().hook_timeout)
    }

    pub(super) fn load_timeout(&self) -> Option<Duration> {
        Some(self.lease.limits().load_timeout)
    }
}

deno_core::extension!(
    hookhost_auth,
    ops = [
        op_hookhost_credential,
        op_hookhost_take_bytes,
        op_hookhost_give_bytes
    ],
    options = { counterparts: Counterparts },
    state = |state, options| state.put(options.counterparts),
);

pub(crate) fn extension(counterparts: Counterparts) -> Extension {
    embedded::attach(
        hookhost_auth::init(counterparts),
        Vec::new(),
        scripts!["auth/auth.js"],
    )
}

fn counterpart(state: &OpState, number: u32) -> Option<Arc<Counterpart>> {
    state.borrow::<Counterparts>().get(number)
}

#[op2]
#[string]
async fn op_hookhost_credential(state: Rc<RefCell<OpState>>, number: u32) -> String {
    let credentials = counterpart(&state.borrow(), number)
        .and_then(|counterpart| counterpart.credentials.clone());
    // In a task, the embedder's code runs outside the engine, where it may dispatch or panic.
    let current = tokio::spawn(async move {
        let credentials = credentials?;
        Some(credentials.current().await)
    });
    current.await.ok().flatten().unwrap_or_default().to_string()
}

#[op2]
#[buffer]
fn op_hookhost_take_bytes(state: &OpState, number: u32) -> Vec<u8> {
    counterpart(state, number)
        .map(|counterpart| std::mem::take(&mut *counterpart.bytes.lock()))
        .unwrap_or_default()
}

#[op2(fast)]
fn op_hookhost_give_bytes(state: &OpState, number: u32, #[buffer] bytes: &[u8]) {
    if let Some(counterpart) = counterpart(state, number) {
        counterpart.bytes.lock().extend_from_slice(bytes);
    }
}
