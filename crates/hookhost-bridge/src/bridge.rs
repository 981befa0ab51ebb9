//! The host as every wire format sees it.

use std::fmt;
use std::sync::Arc;

use hookhost::tools::{ToolError, ToolOutput, ToolRequest};
use hookhost::{Host, Payload, Verdict};

/// Offers a [`Host`] to other programs. Cheap to clone.
#[derive(Clone)]
pub struct Bridge {
    pub(crate) host: Host,
    pub(crate) allow_answers_prompts: bool,
    observer: Option<Arc<dyn Observer>>,
}

/// Hears all that a [`Bridge`] asks of its host, for example to record it.
pub trait Observer: Send + Sync + 'static {
    /// A hook was dispatched as `sent`, and the handlers left it as `answered`.
    fn dispatched(&self, sent: &Payload, answered: &Payload, verdict: &Verdict);

    /// A custom tool was called.
    fn called(&self, request: &ToolRequest, result: &Result<ToolOutput, ToolError>);
}

impl Bridge {
    /// A bridge to `host`.
    pub fn new(host: Host) -> Self {
        Self {
            host,
            allow_answers_prompts: false,
            observer: None,
        }
    }

    /// Lets an allowed `permission.ask` skip an [`Agent`](crate::Agent)'s own prompt. Off by default.
    #[must_use]
    pub fn allow_answers_prompts(mut self, allow: bool) -> Self {
        self.allow_answers_prompts = allow;
        self
    }

    /// Tells `observer` of every dispatch and tool call.
    #[must_use]
    pub fn observer(mut self, observer: impl Observer) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    pub(crate) async fn dispatch(&self, hook: &mut (impl AsMut<Payload> + Send)) -> Verdict {
        let payload = hook.as_mut();
        let Some(observer) = &self.observer else {
            return self.host.dispatch(payload).await;
        };
        let sent = payload.clone();
        let verdict = self.host.dispatch(payload).await;
        observer.dispatched(&sent, payload, &verdict);
        verdict
    }

    pub(crate) async fn call_tool(&self, request: ToolRequest) -> Result<ToolOutput, ToolError> {
        let Some(observer) = &self.observer else {
            return self.host.call_tool(request).await;
        };
        let result = self.host.call_tool(request.clone()).await;
        observer.called(&request, &result);
        result
    }
}

impl fmt::Debug for Bridge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bridge").finish_non_exhaustive()
    }
}

/// Why a plugin denies or asks, naming the plugin.
pub(crate) fn explain(verdict: &Verdict) -> String {
    let by = verdict.by.as_deref().unwrap_or("a plugin");
    match verdict.reason.as_deref().filter(|it| !it.trim().is_empty()) {
        Some(reason) if reason.contains(by) => reason.to_owned(),
        Some(reason) => format!("{reason} ({by})"),
        None if verdict.is_deny() => format!("denied by {by}"),
        None => format!("{by} wants this confirmed"),
    }
}

/// The reason to refuse an action where nobody can be asked, if the verdict is an objection.
pub(crate) fn objection(verdict: &Verdict) -> Option<String> {
    match verdict.decision {
        hookhost::Decision::None | hookhost::Decision::Allow => None,
        hookhost::Decision::Ask => Some(format!(
            "{}: this needs the user's confirmation, which cannot be asked for here, so it is denied",
            explain(verdict)
        )),
        _ => Some(explain(verdict)),
    }
}
