//! Running an action, and what came of it.

use hookhost::tools::{ToolError, ToolOutput};
use hookhost::{HookKind, Host, Object, Payload, Step, Verdict};
use serde_json::json;

use super::Action;
use crate::terminal::thrown::Thrown;

#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    /// The payload as the handlers left it, and their verdict.
    Hook(Payload, Verdict),
    /// The tool's name and its answer.
    Tool(String, Result<ToolOutput, ToolError>),
}

impl Action {
    /// Runs the action and waits for its handlers, those of events too. With `steps`, it is traced.
    pub(crate) async fn run(self, host: &Host, steps: Option<&mut Vec<Step>>) -> Outcome {
        let outcome = match self {
            Self::Hook(mut payload) => {
                let verdict = match steps {
                    None => host.dispatch(&mut payload).await,
                    Some(steps) => {
                        let (verdict, traced) = host.trace(&mut payload).await;
                        *steps = traced;
                        verdict
                    }
                };
                Outcome::Hook(payload, verdict)
            }
            Self::Tool(request) => {
                Outcome::Tool(request.tool.clone(), host.call_tool(*request).await)
            }
        };
        host.settle().await;
        outcome
    }
}

impl Outcome {
    /// The source line and the stack of a deny that is one of `thrown`, on purpose or not.
    pub(crate) fn trace(&self, thrown: &[Thrown]) -> Vec<String> {
        let Self::Hook(_, verdict) = self else {
            return Vec::new();
        };
        let reason = verdict.reason.as_deref().unwrap_or_default();
        let error = Thrown::behind(reason, thrown);
        error.map(|it| it.trace(reason).lines()).unwrap_or_default()
    }

    /// What `replay --json` prints.
    pub(crate) fn into_json(self) -> Object {
        let (key, name) = match &self {
            Self::Hook(payload, _) => ("hook", payload.kind().name()),
            Self::Tool(name, _) => ("tool", name.as_str()),
        };
        let mut answer = Object::from_iter([(key.into(), name.into())]);
        answer.extend(self.into_findings());
        answer
    }

    /// What an `expect` is compared with.
    pub(crate) fn into_findings(self) -> Object {
        let findings = match self {
            Self::Tool(_, Ok(result)) => vec![("result", json!(result))],
            Self::Tool(_, Err(error)) => vec![("error", error.to_string().into())],
            Self::Hook(payload, verdict) => {
                let mut findings = vec![("decision", verdict.decision.as_str().into())];
                findings.extend(verdict.by.map(|by| ("by", json!(by))));
                findings.extend(verdict.reason.map(|reason| ("reason", reason.into())));
                if !matches!(payload.kind(), HookKind::Event | HookKind::Dispose) {
                    findings.push(("output", payload.into_output().into()));
                }
                findings
            }
        };
        findings
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }
}
