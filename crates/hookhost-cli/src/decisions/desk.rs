//! Where a project's decisions come in, from a bridge or from a hook that reached none.

use std::path::{Path, PathBuf};
use std::sync::Once;
use std::thread;
use std::time::Duration;

use hookhost::discovery::{Environment, project_root};
use hookhost::{Decision, shortened};
use hookhost_bridge::{Action, Clerk, Ruling};

use super::allowances::{self, Allowances};
use super::calls::{self, PROBE_SESSION};
use super::entry::{Entry, Outcome, milliseconds};
use super::log::Log;
use super::redact::{self, Redaction};
use crate::resident::place::Place;

/// For names that an agent chooses.
const LONGEST_NAME: usize = 200;

pub(crate) struct Desk {
    root: PathBuf,
    place: Place,
    log: Log,
    logs: bool,
    allowances: Allowances,
    complaint: Once,
}

impl Desk {
    /// For the project that `directory` is in.
    pub(crate) fn of(directory: &Path) -> miette::Result<Self> {
        let (root, environment) = (project_root(directory)?, Environment::from_process());
        Ok(Self {
            place: Place::of(&root, &environment),
            log: Log::of(&environment),
            logs: true,
            allowances: Allowances::of(&environment),
            complaint: Once::new(),
            root,
        })
    }

    /// Like [`of`](Self::of), for a host. If it `logs`, it gets ready while the plugins load.
    pub(crate) fn for_host(directory: &Path, logs: bool) -> miette::Result<Self> {
        let _else_at_first_use = logs.then(|| thread::Builder::new().spawn(redact::prepare));
        Ok(Self {
            logs,
            ..Self::of(directory)?
        })
    }

    /// Logs that `agent` was blocked, because the plugins could not be asked.
    pub(crate) fn record_failure(
        &self,
        agent: &str,
        action: Option<&Action>,
        cause: &str,
        time: Duration,
    ) {
        self.heard_from(agent, action.map_or("", |it| it.session.as_str()));
        let subject = action.and_then(|it| it.subject.as_deref());
        self.keep(&Entry {
            agent: Some(agent.into()),
            by: Some("hookhost".into()),
            cause: Some(Entry::FAILURE.into()),
            ms: milliseconds(time),
            ..self.entry(Outcome::Deny, action, subject, Some(cause))
        });
    }

    /// The only way in for text of an agent or a plugin, so that all of it is redacted.
    fn entry(
        &self,
        decision: Outcome,
        action: Option<&Action>,
        subject: Option<&str>,
        reason: Option<&str>,
    ) -> Entry {
        let name = |name: &str| (!name.is_empty()).then(|| shortened(name, LONGEST_NAME));
        let mut redaction = Redaction::default();
        let mut entry = Entry::new(Some(&self.root), decision);
        entry.subject = subject.map(|it| redaction.subject(it));
        entry.reason =
            reason.map(|it| redaction.reason(it, action.map(Action::contents).unwrap_or_default()));
        if let Some(action) = action {
            entry.agent = name(action.agent);
            entry.session = name(&action.session);
            entry.event = name(action.event);
            entry.tool = action.tool.as_deref().and_then(name);
        }
        entry
    }

    /// Says whether it is in the log now. No fault here may reach a verdict.
    fn keep(&self, entry: &Entry) -> bool {
        if entry.session.as_deref().is_some_and(is_probe) {
            return false;
        }
        let appended = self.log.append(entry).inspect_err(|cause| {
            let log = self.log.path().display();
            let complain = || tracing::warn!("cannot log decisions in {log}: {cause}");
            self.complaint.call_once(complain);
        });
        appended.is_ok()
    }
}

impl Clerk for Desk {
    fn heard_from(&self, agent: &str, session: &str) {
        if !is_probe(session) {
            calls::note_call(&self.place, agent);
        }
    }

    fn take_allowance(&self, action: &Action) -> Option<String> {
        self.allowances.take(&allowances::key(&self.root, action))
    }

    fn record(&self, action: &Action, ruling: &Ruling) -> Option<String> {
        if !self.logs {
            return None;
        }
        let decision = match ruling.verdict.decision {
            Decision::None | Decision::Allow => Outcome::Allow,
            Decision::Ask => Outcome::Ask,
            _ => Outcome::Deny,
        };
        let lifted = (ruling.lifted.as_ref()).filter(|_| decision == Outcome::Allow);
        let verdict = lifted.map_or(&ruling.verdict, |(_, objection)| objection);
        let (subject, reason) = (ruling.subject.as_deref(), verdict.reason.as_deref());
        let mut entry = self.entry(decision, Some(action), subject, reason);
        entry.by = verdict.by.as_deref().map(str::to_owned);
        entry.cause = entry.by.as_ref().map(|_| verdict.cause.to_string());
        if let Some((id, _)) = lifted {
            let plugin = entry.by.replace(Entry::USER.into()).unwrap_or_default();
            let objection = entry.reason.map(|it| format!(": {it}")).unwrap_or_default();
            entry.reason = Some(format!(
                "{id} was allowed once, despite {plugin}{objection}"
            ));
            entry.cause = None;
        }
        entry.ms = milliseconds(ruling.time);
        let slow = ruling.slow.iter();
        (entry.slow).extend(slow.map(|(plugin, time)| (plugin.to_string(), milliseconds(*time))));
        entry.managed = ruling.is_mandatory;
        entry.key = (ruling.can_be_allowed).then(|| allowances::key(&self.root, action));
        self.keep(&entry).then_some(entry.id)
    }
}

fn is_probe(session: &str) -> bool {
    session.starts_with(PROBE_SESSION)
}
