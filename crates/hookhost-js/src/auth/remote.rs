//! Calls into `js/auth/auth.js`, and the objects that stay there between calls.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use deno_core::{Extension, OpState, op2};
use hookhost_bus::script::Failure;
use hookhost_modules::embedded::{self, scripts};
use hookhost_runtime::Task;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Credentials, Error};
use crate::adapter::services;
use crate::instance::Served;
use crate::lent::Loan;

/// What a script's object can reach in Rust.
pub(crate) struct Counterpart {
    pub(crate) credentials: Option<Arc<dyn Credentials>>,
    /// A request's body on its way in, or a response's on its way out.
    pub(crate) bytes: Mutex<Vec<u8>>,
}

/// An object in the engine, which is released when this is dropped.
pub(super) struct Remote {
    pub(super) plugin: Served,
    counterpart: Arc<Counterpart>,
    loan: Loan<Counterpart>,
}

impl Remote {
    pub(super) fn new(plugin: &Served, credentials: Option<Arc<dyn Credentials>>) -> Self {
        let counterpart = Arc::new(Counterpart {
            credentials,
            bytes: Mutex::default(),
        });
        Self {
            plugin: plugin.clone(),
            loan: plugin.desk.counterparts.lend(counterpart.clone()),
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
        self.plugin.instance.start(task);
    }
}

impl Served {
    pub(crate) fn id(&self) -> &str {
        self.instance.id()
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
        let answer = self.instance.run(task).await.map_err(|failure| Error {
            plugin: self.instance.id().clone(),
            failure,
        })?;
        serde_json::from_value(answer).map_err(|error| self.unusable(&error))
    }

    pub(super) fn unusable(&self, error: &dyn std::error::Error) -> Error {
        Error {
            plugin: self.instance.id().clone(),
            failure: Failure::Broken(format!("its answer cannot be used: {error}")),
        }
    }

    pub(super) fn hook_timeout(&self) -> Option<Duration> {
        Some(self.instance.limits().hook_timeout)
    }

    pub(super) fn load_timeout(&self) -> Option<Duration> {
        Some(self.instance.limits().load_timeout)
    }
}

deno_core::extension!(
    hookhost_auth,
    ops = [
        op_hookhost_credential,
        op_hookhost_take_bytes,
        op_hookhost_give_bytes
    ],
);

pub(crate) fn extension() -> Extension {
    embedded::attach(hookhost_auth::init(), Vec::new(), scripts!["auth/auth.js"])
}

#[op2]
#[string]
async fn op_hookhost_credential(state: Rc<RefCell<OpState>>, number: u32) -> String {
    let services = services(&state.borrow());
    services.credential(number).await.to_string()
}

#[op2]
#[buffer]
fn op_hookhost_take_bytes(state: &OpState, number: u32) -> Vec<u8> {
    services(state).take_bytes(number)
}

#[op2(fast)]
fn op_hookhost_give_bytes(state: &OpState, number: u32, #[buffer] bytes: &[u8]) {
    services(state).give_bytes(number, bytes);
}
