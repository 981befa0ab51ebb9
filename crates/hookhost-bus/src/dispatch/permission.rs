//! `permission.ask`: flat handlers set a status, nested guards return verdicts, and both end up
//! in `output.status`.

use std::ops::ControlFlow::Continue;

use super::shell_files::ShellFiles;
use super::tool_call::is_same_tool;
use super::{Flow, Run};
use crate::hooks::PermissionAsk;
use crate::hooks::sealed::View;
use crate::paths::{guarded_paths, named_paths};
use crate::script::{Failure, Session};
use crate::table::{Handler, Table};
use crate::{Decision, HookKind, HookPoint, Verdict};

impl<'a, S: Session> Run<'a, S> {
    pub(super) async fn permission_ask(&mut self, table: &'a Table) -> Flow {
        let mut answer = Verdict::bare(self.status());
        let mut flow = Continue(());
        let is_shell = PermissionAsk::view(self.payload).permission() == "bash";
        let mut shell_files = ShellFiles::default();
        for handler in table.chain(HookKind::PermissionAsk) {
            flow = if is_shell && handler.shell_files.is_some() {
                self.ask_about_shell_files(handler, &mut shell_files).await
            } else {
                self.ask_handler(handler, &mut answer).await
            };
            if flow.is_break() {
                break;
            }
        }
        let returned = std::mem::take(&mut self.verdict);
        let prevails = match returned.decision {
            Decision::None => false,
            // It may answer the agent's own prompt, but not overrule a plugin or a refusal.
            Decision::Allow => {
                self.settings.allow_answers_prompts && answer.by.is_none() && !answer.is_deny()
            }
            objection => objection >= answer.decision,
        };
        self.verdict = if prevails { returned } else { answer };
        if self.verdict.decision != Decision::None {
            self.editor = None;
            PermissionAsk::view_mut(self.payload).set_status(self.verdict.decision);
        }
        flow
    }

    /// Runs a handler, and notes in `answer` what it did to the status.
    async fn ask_handler(&mut self, handler: &'a Handler, answer: &mut Verdict) -> Flow {
        if let HookPoint::Permission(name) = &handler.point {
            let Some(targets) = self.targets_for(name) else {
                return Continue(());
            };
            if targets.is_empty() {
                let reason = format!(
                    "{} cannot judge this request for `{name}`: it has no pattern, and its \
                     metadata names no file, command or URL",
                    handler.owner.id
                );
                return self.deny_unjudged(handler, reason);
            }
            for target in targets {
                self.call(handler, target.as_deref()).await?;
            }
            return Continue(());
        }
        self.call(handler, None).await?;
        self.copy_back()?;
        match self.status() {
            status if status == answer.decision => return Continue(()),
            Decision::Deny => self.accept(handler, Verdict::bare(Decision::Deny))?,
            Decision::None => {
                let cause =
                    "it set output.status to something other than \"allow\", \"ask\" or \"deny\"";
                self.fail(handler, Failure::Broken(cause.into()))?;
            }
            status => {
                *answer = Verdict {
                    by: Some(handler.owner.id.clone()),
                    ..Verdict::bare(status)
                };
                return Continue(());
            }
        }
        // The denial was lifted, so later handlers must not find it.
        self.session.forget();
        PermissionAsk::view_mut(self.payload).set_status(answer.decision);
        Continue(())
    }

    /// One entry for each call of the guard `permission.<name>`, if the request concerns it. An
    /// entry of `None` passes the metadata.
    fn targets_for(&self, name: &str) -> Option<Vec<Option<String>>> {
        let ask = PermissionAsk::view(self.payload);
        let asked = ask.permission();
        if !(is_same_tool(name, asked) || (name == "edit" && crate::paths::edits_files(asked))) {
            return None;
        }
        let metadata = self.payload.input_field("metadata");
        let mut targets = match name {
            "edit" | "read" => named_paths(metadata),
            "bash" => metadata["command"]
                .as_str()
                .map(str::to_owned)
                .into_iter()
                .collect(),
            "webfetch" => metadata["url"]
                .as_str()
                .map(str::to_owned)
                .into_iter()
                .collect(),
            _ => return Some(vec![None]),
        };
        for pattern in ask.patterns() {
            if !targets.iter().any(|target| target == pattern) {
                targets.push(pattern.to_owned());
            }
        }
        if matches!(name, "edit" | "read") {
            targets = guarded_paths(&targets, self.settings);
        }
        Some(targets.into_iter().map(Some).collect())
    }

    fn status(&self) -> Decision {
        PermissionAsk::view(self.payload).status()
    }
}
