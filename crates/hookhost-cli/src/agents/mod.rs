//! Serving other agents: the flags and settings with which they call hookhost.

pub(crate) mod flags;
pub(crate) mod forwarder;
pub(crate) mod inactive;
pub(crate) mod invocation;
pub(crate) mod program;
pub(crate) mod protection;
pub(crate) mod settings;
pub(crate) mod survey;
pub(crate) mod target;

use std::sync::Arc;

use hookhost::tools::{ToolError, ToolOutput, ToolRequest};
use hookhost::{Host, Payload, Verdict};
use hookhost_bridge::{Bridge, Observer};

use crate::app::App;
use crate::session::{Action, Outcome, Recorder};

/// A bridge to `host`, set up as the flags say.
pub(crate) fn bridge(app: &App, host: &Host, recorder: Option<Arc<Recorder>>) -> Bridge {
    let bridge = Bridge::new(host.clone()).allow_answers_prompts(app.options.allow_answers_prompts);
    match recorder {
        Some(recorder) => bridge.observer(Recording(recorder)),
        None => bridge,
    }
}

/// An error with its causes and its fix, as one line for an agent to show.
pub(crate) fn describe(error: &miette::Report) -> String {
    let causes = error.chain().map(ToString::to_string);
    let text = causes.collect::<Vec<_>>().join(": ");
    match error.help() {
        Some(help) => format!("{text}; {help}"),
        None => text,
    }
}

struct Recording(Arc<Recorder>);

impl Recording {
    fn add(&self, action: Action, outcome: Outcome) {
        if let Err(error) = self.0.record(&action, outcome) {
            tracing::error!("{error}");
        }
    }
}

impl Observer for Recording {
    fn dispatched(&self, sent: &Payload, answered: &Payload, verdict: &Verdict) {
        let outcome = Outcome::Hook(answered.clone(), verdict.clone());
        self.add(Action::Hook(sent.clone()), outcome);
    }

    fn unapplied(&self, sent: &Payload, verdict: &Verdict) {
        if let Err(error) = self.0.record_unapplied(sent, verdict) {
            tracing::error!("{error}");
        }
    }

    fn called(&self, request: &ToolRequest, result: &Result<ToolOutput, ToolError>) {
        let outcome = Outcome::Tool(request.tool.clone(), result.clone());
        self.add(Action::Tool(Box::new(request.clone())), outcome);
    }
}
