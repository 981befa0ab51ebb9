//! The host as every wire format sees it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use hookhost::tools::{ToolError, ToolOutput, ToolRequest};
use hookhost::{Host, Payload, Verdict};

use crate::Sessions;
use crate::agents::{Deliveries, Suggestions};
use crate::decisions::{Clerk, Trials};
use crate::mcp::expected::Expected;

/// Offers a [`Host`] to other programs. Cheap to clone.
#[derive(Clone)]
pub struct Bridge {
    pub(crate) host: Host,
    pub(crate) expected: Arc<Expected>,
    pub(crate) allow_answers_prompts: bool,
    pub(crate) deliveries: Arc<Deliveries>,
    pub(crate) sessions: Sessions,
    pub(crate) max_continuations: u32,
    pub(crate) prefixes_commands: bool,
    /// The [`Host::loads`] at which the `config` hook last ran.
    pub(crate) configured: Arc<tokio::sync::Mutex<Option<u64>>>,
    /// The load whose inactive hooks have been logged.
    pub(crate) surveyed: Arc<AtomicU64>,
    pub(crate) suggestions: Arc<Suggestions>,
    pub(crate) trials: Option<Arc<Trials>>,
    observer: Option<Arc<dyn Observer>>,
}

/// Hears all that a [`Bridge`] asks of its host, for example to record it.
pub trait Observer: Send + Sync + 'static {
    /// A hook was dispatched as `sent`, and the handlers left it as `answered`.
    fn dispatched(&self, sent: &Payload, answered: &Payload, verdict: &Verdict);

    /// Like [`dispatched`](Self::dispatched), but the agent could not take what the handlers made
    /// of it. By default this counts as a dispatch that changed nothing.
    fn unapplied(&self, sent: &Payload, verdict: &Verdict) {
        self.dispatched(sent, sent, verdict);
    }

    /// A custom tool was called.
    fn called(&self, request: &ToolRequest, result: &Result<ToolOutput, ToolError>);
}

impl Bridge {
    /// The default of [`max_continuations`](Self::max_continuations).
    pub const MAX_CONTINUATIONS: u32 = 10;

    /// A bridge to `host`.
    pub fn new(host: Host) -> Self {
        let sessions = Sessions::new();
        sessions.locate(host.context());
        Self {
            host,
            expected: Arc::default(),
            allow_answers_prompts: false,
            deliveries: Arc::default(),
            sessions,
            max_continuations: Self::MAX_CONTINUATIONS,
            prefixes_commands: false,
            configured: Arc::default(),
            surveyed: Arc::new(u64::MAX.into()),
            suggestions: Arc::default(),
            trials: None,
            observer: None,
        }
    }

    /// Lets an allowed `permission.ask` skip an [`Agent`](crate::Agent)'s own prompt. Off by default.
    #[must_use]
    pub fn allow_answers_prompts(mut self, allow: bool) -> Self {
        self.allow_answers_prompts = allow;
        self
    }

    /// Keeps agents' sessions in `sessions`. If those were [attached](Sessions::attach) to the
    /// host, plugins reach them through `client`.
    #[must_use]
    pub fn sessions(mut self, sessions: Sessions) -> Self {
        sessions.locate(self.host.context());
        self.sessions = sessions;
        self
    }

    /// How often in a row plugins may send an agent back to work.
    #[must_use]
    pub const fn max_continuations(mut self, most: u32) -> Self {
        self.max_continuations = most;
        self
    }

    /// Puts the variables of `shell.env` before a command even where the agent's rules would then
    /// no longer allow it unasked, or the model would see what looks like a secret. Off by default.
    #[must_use]
    pub const fn prefix_commands(mut self, prefix: bool) -> Self {
        self.prefixes_commands = prefix;
        self
    }

    /// Tells `observer` of every dispatch and tool call.
    #[must_use]
    pub fn observer(mut self, observer: impl Observer) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Tells `clerk` of each decision, and asks it for the user's allowances.
    #[must_use]
    #[doc(hidden)]
    pub fn clerk(mut self, clerk: impl Clerk) -> Self {
        self.trials = Some(Arc::new(Trials::new(clerk, self.host.clone())));
        self
    }

    pub(crate) async fn dispatch(&self, hook: &mut (impl AsMut<Payload> + Send)) -> Verdict {
        let hearing = self.hear(hook).await;
        hearing.report(hook.as_mut(), true);
        hearing.verdict
    }

    /// Dispatches, and leaves it to the caller to say what became of the outcome.
    pub(crate) async fn hear(&self, hook: &mut (impl AsMut<Payload> + Send)) -> Hearing<'_> {
        let payload = hook.as_mut();
        Hearing {
            observed: (self.observer.as_deref()).map(|observer| (observer, payload.clone())),
            verdict: self.host.dispatch(payload).await,
        }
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

/// A dispatch that the observer has not been told of yet.
#[must_use]
pub(crate) struct Hearing<'a> {
    /// The observer, and the payload as it was sent.
    observed: Option<(&'a dyn Observer, Payload)>,
    pub(crate) verdict: Verdict,
}

impl Hearing<'_> {
    /// `is_applied` says whether the agent takes what the handlers made of the hook.
    pub(crate) fn close(self, hook: &mut impl AsMut<Payload>, is_applied: bool) {
        self.report(hook.as_mut(), is_applied);
    }

    fn report(&self, answered: &Payload, is_applied: bool) {
        match &self.observed {
            Some((observer, sent)) if is_applied => {
                observer.dispatched(sent, answered, &self.verdict)
            }
            Some((observer, sent)) => observer.unapplied(sent, &self.verdict),
            None => {}
        }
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
