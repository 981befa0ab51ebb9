//! Permissions during a tool call: plugins hear each prompt first, and then the user.

use async_trait::async_trait;
use hookhost_bus::hooks::{Hook, PermissionAsk, ToolCall};
use hookhost_bus::tools::{PermissionRequest, Supervisor, ToolError, ToolUpdate};
use hookhost_bus::{Decision, Verdict};

use super::{Dispatcher, Run};

/// A permission that the running tool did not get.
pub(super) struct Refusal {
    permission: String,
    error: ToolError,
}

impl<D: Dispatcher> Run<D> {
    /// Gets what `call` needs before it runs, given the guards' verdict on it.
    pub(super) async fn confirm(&self, call: &ToolCall, verdict: Verdict) -> Result<(), ToolError> {
        let can_be_answered =
            self.request.supervisor.is_some() || self.dispatcher.lets_plugins_confirm();
        let objection = match verdict.decision {
            Decision::None | Decision::Allow if self.request.needs_permission => None,
            Decision::None | Decision::Allow => return Ok(()),
            Decision::Ask if can_be_answered => Some(verdict),
            Decision::Ask => return Err(ToolError::Unconfirmed(verdict)),
            _ => return Err(ToolError::Denied(verdict)),
        };
        let hook = PermissionAsk::for_call(call);
        let mut prompt = PermissionRequest::default();
        prompt.permission = hook.permission().to_owned();
        prompt.patterns = hook.patterns().map(str::to_owned).collect();
        prompt.metadata = call.args().as_object().cloned().unwrap_or_default();
        prompt.objection = objection;
        self.prompt(hook, prompt).await
    }

    async fn prompt(
        &self,
        hook: PermissionAsk,
        mut prompt: PermissionRequest,
    ) -> Result<(), ToolError> {
        let verdict = self.dispatch(&mut self.with_ids(hook)).await;
        // One plugin must not answer for the user what another wants the user to see.
        let plugins_decide = prompt.objection.is_none() || self.dispatcher.lets_plugins_confirm();
        match verdict.decision {
            Decision::Deny => return Err(ToolError::Denied(verdict)),
            Decision::Allow if plugins_decide => return Ok(()),
            Decision::Ask if verdict.by.is_some() => _ = prompt.objection.get_or_insert(verdict),
            _ => {}
        }
        let refusal = ToolError::Unconfirmed(prompt.objection.clone().unwrap_or_default());
        match &self.request.supervisor {
            Some(user) if user.ask(prompt).await => Ok(()),
            _ => Err(refusal),
        }
    }

    /// A tool learns only that its `ask` failed. If it gives up with that, this says who refused.
    pub(super) fn explain(&self, error: ToolError) -> ToolError {
        match (&error, self.refusal.lock().take()) {
            (ToolError::Failed(message), Some(refusal))
                if message.contains(&format!("`{}`", refusal.permission)) =>
            {
                refusal.error
            }
            _ => error,
        }
    }
}

#[async_trait]
impl<D: Dispatcher> Supervisor for Run<D> {
    fn metadata(&self, update: ToolUpdate) {
        if let Some(user) = &self.request.supervisor {
            user.metadata(update);
        }
    }

    async fn ask(&self, prompt: PermissionRequest) -> bool {
        let patterns = Vec::from_iter(prompt.patterns.iter().map(String::as_str));
        let hook = PermissionAsk::new(&prompt.permission, &patterns)
            .with_input("always", prompt.always.clone())
            .with_input("metadata", prompt.metadata.clone());
        let permission = prompt.permission.clone();
        let Err(mut error) = self.prompt(hook, prompt).await else {
            return true;
        };
        if let ToolError::Unconfirmed(verdict) = &mut error {
            (verdict.reason).get_or_insert_with(|| format!("the tool needs `{permission}`"));
        }
        *self.refusal.lock() = Some(Refusal { permission, error });
        false
    }
}
