//! One action, from its first hook to its decision.

use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hookhost::hooks::ToolCall;
use hookhost::{Cause, Decision, Host, Overseer, Payload, Verdict};
use parking_lot::Mutex;

use super::allowed::Allowed;
use super::{Action, Clerk, Ruling, Step};
use crate::Bridge;
use crate::bridge::Hearing;

/// What the trials of one bridge share.
pub(crate) struct Trials {
    pub(crate) clerk: Box<dyn Clerk>,
    host: Host,
    allowed: Allowed,
}

impl Trials {
    pub(crate) fn new(clerk: impl Clerk, host: Host) -> Self {
        Self {
            clerk: Box::new(clerk),
            host,
            allowed: Allowed::default(),
        }
    }

    pub(crate) fn open(self: &Arc<Self>, action: Action) -> Arc<Trial> {
        Arc::new(Trial {
            trials: self.clone(),
            inherited: self.allowed.continued_by(&action),
            action,
            began: Instant::now(),
            allowance: OnceLock::new(),
            found_subject: OnceLock::new(),
            ruling: Mutex::default(),
        })
    }
}

pub(crate) struct Trial {
    trials: Arc<Trials>,
    action: Action,
    began: Instant,
    /// The allowance that an earlier event of this call used.
    inherited: Option<String>,
    /// Looked for at the first objection, so a call that passes costs nothing and uses none up.
    allowance: OnceLock<Option<String>>,
    /// For a call whose own arguments name no subject, the first that guards were asked about.
    found_subject: OnceLock<String>,
    ruling: Mutex<Ruling>,
}

/// No panic can leave its notes half written.
impl RefUnwindSafe for Trial {}

impl Overseer for Trial {
    fn lifts(&self, objection: &Verdict) -> bool {
        if self.action.step == Step::Result {
            return false;
        }
        let take =
            || (self.inherited.clone()).or_else(|| self.clerk().take_allowance(&self.action));
        let Some(allowance) = self.allowance.get_or_init(take) else {
            return false;
        };
        let lifted = &mut self.ruling.lock().lifted;
        lifted.get_or_insert_with(|| (allowance.clone(), objection.clone()));
        true
    }

    fn was_slow(&self, plugin: &Arc<str>, time: Duration) {
        let mut ruling = self.ruling.lock();
        let longest = ruling.slow.entry(plugin.clone()).or_default();
        *longest = time.max(*longest);
    }
}

impl Trial {
    /// Dispatches one of the action's hooks.
    pub(crate) async fn hear<'a>(
        self: &Arc<Self>,
        bridge: &'a Bridge,
        hook: &mut Payload,
    ) -> Hearing<'a> {
        if self.action.subject.is_none()
            && let Some(call) = hook.downcast_ref::<ToolCall>()
            && let Some(subject) = call.targets(&self.action.folder).into_iter().next()
        {
            self.found_subject.get_or_init(|| subject);
        }
        hook.oversee(self.clone());
        let hearing = bridge.hear(hook).await;
        let strongest = &mut self.ruling.lock().verdict;
        if hearing.verdict.by.is_some() && hearing.verdict.decision > strongest.decision {
            strongest.clone_from(&hearing.verdict);
        }
        hearing
    }

    /// Ends in a denial for `reason`, and gives what to tell the user of its id.
    pub(crate) fn deny(&self, reason: &str) -> Option<String> {
        let mut ruling = std::mem::take(&mut *self.ruling.lock());
        let verdict = &mut ruling.verdict;
        if verdict.decision < Decision::Ask {
            // No plugin objects, but the call cannot be judged, or made as they left it.
            *verdict = Verdict::deny(reason).caused_by(Cause::Unclear);
            verdict.by = Some("hookhost".into());
        } else {
            let by = verdict.by.as_deref().unwrap_or_default();
            ruling.is_mandatory = verdict.is_deny() && self.trials.host.is_mandatory(by);
            ruling.can_be_allowed = !ruling.is_mandatory && self.action.step != Step::Result;
            verdict.decision = Decision::Deny;
            verdict.reason.get_or_insert_with(|| reason.into());
        }
        self.record(ruling)
    }

    /// Ends without a denial. `rewritten` gives the action as plugins left it, if they changed it.
    /// The result is what to tell the user if a question of theirs then reaches nobody.
    pub(crate) fn pass(&self, rewritten: impl FnOnce() -> Option<Action>) -> Option<String> {
        let mut ruling = std::mem::take(&mut *self.ruling.lock());
        let is_call = self.action.step == Step::Call;
        // A denial that did not deny the action was of some lesser hook.
        if ruling.verdict.is_deny() {
            ruling.verdict = Verdict::none();
        }
        ruling.can_be_allowed = is_call && ruling.verdict.decision == Decision::Ask;
        let is_granted =
            self.action.step == Step::Permission && ruling.verdict.decision == Decision::Allow;
        let is_news = match &ruling.lifted {
            _ if self.inherited.is_some() => is_granted,
            Some((allowance, _)) => {
                (self.trials.allowed).add(allowance.clone(), self.action.clone(), rewritten());
                true
            }
            None => is_call || is_granted,
        };
        is_news.then(|| self.record(ruling))?
    }

    fn record(&self, mut ruling: Ruling) -> Option<String> {
        ruling.time = self.began.elapsed();
        ruling.subject = (self.action.subject.as_ref().or(self.found_subject.get())).cloned();
        let id = self.clerk().record(&self.action, &ruling)?;
        if ruling.is_mandatory {
            return Some(format!(
                "denial {id} is your administrator's, and cannot be lifted"
            ));
        }
        (ruling.can_be_allowed)
            .then(|| format!("to let this through once, the user can run `hookhost allow {id}`"))
    }

    fn clerk(&self) -> &dyn Clerk {
        &*self.trials.clerk
    }
}
