//! A tool's result.

use hookhost::hooks::{Event, ToolResult};
use serde_json::json;

use super::Exchange;
use crate::agents::Answer;
use crate::agents::call::Call;
use crate::agents::conversation::describe;
use crate::agents::result::Outcome;
use crate::bridge::explain;
use crate::session::Ending;

impl Exchange<'_> {
    pub(super) async fn tool_result(&mut self) -> Answer {
        let (call, id) = (self.call(), self.message.call_id());
        let outcome = Outcome::new(&call);
        let is_judged = self.bridge.has_judged_result(&call);
        self.end_subagent_of(outcome.response).await;
        self.advance(|session| session.expect_result(&id, &call.tool, &call.args))
            .await;
        // OpenCode has no result for a tool that failed, but a command's failure is its result.
        if outcome.failed() && call.tool != "bash" {
            self.end_call(&call, &id, Ending::Failed(&outcome.text))
                .await;
            return Answer::default();
        }
        self.update_todos(&call).await;
        if call.edits_files() {
            let files = outcome.edited_file().map(|file| vec![file.to_owned()]);
            for file in files.unwrap_or_else(|| call.files()) {
                self.emit(Event::new("file.edited", json!({ "file": file })))
                    .await;
            }
        }
        let mut hook = ToolResult::new(&call.hook(&call.tool, call.args.clone()), &outcome.text);
        describe(&mut hook, &call, &outcome, self.bridge.host.directory());
        if call.tool == "bash"
            && let Some(status) = (self.agent.results.exit_status)(&outcome)
        {
            hook.set_metadata("exit", status);
        }
        if is_judged {
            let result = std::mem::take(hook.as_mut().output_mut());
            self.end_call(&call, &id, Ending::Completed(result.into()))
                .await;
            return Answer::default();
        }
        let hearing = self.hear(&mut hook).await;
        let denial = (hearing.verdict.is_deny()).then(|| explain(&hearing.verdict));
        let (answer, is_applied) = if let Some(reason) = &denial {
            self.withhold(&outcome, reason)
        } else if hook.output() != outcome.text {
            self.replace(&outcome, hook.output())
        } else {
            (Answer::default(), true)
        };
        hearing.close(&mut hook, is_applied);
        // The session holds a result as plugins left it, so no secret that they removed is kept.
        let ending = match &denial {
            Some(reason) => Ending::Failed(reason),
            None => Ending::Completed(std::mem::take(hook.as_mut().output_mut()).into()),
        };
        self.end_call(&call, &id, ending).await;
        answer
    }

    async fn update_todos(&self, call: &Call<'_>) {
        let Ok(update) = self.agent.conversation.todos else {
            return;
        };
        self.advance(|session| {
            if let Some(todos) = update(call, session.state.todos.as_deref().unwrap_or_default()) {
                session.set_todos(todos);
            }
        })
        .await;
    }

    async fn end_call(&mut self, call: &Call<'_>, id: &str, ending: Ending<'_>) {
        self.advance(|session| session.end_tool(id, &call.args, ending))
            .await;
        self.transform().await;
    }

    /// The answer that has the model read `new`, and whether it does that.
    fn replace(&mut self, outcome: &Outcome<'_>, new: &str) -> (Answer, bool) {
        let added = new.strip_prefix(&outcome.text);
        if let Some(added) = added.filter(|_| !(self.agent.results.replaces_cleanly)(outcome)) {
            return (Answer::default(), self.add(added, "a tool's result"));
        }
        let Some(answer) = (self.agent.replies.replace)(outcome, new) else {
            return (Answer::default(), self.instead(new, "a tool's result"));
        };
        self.changes.result = Some(new.into());
        self.is_turned_down = !(self.agent.results.replaces_cleanly)(outcome);
        self.tell_if_cut(new, self.agent.limits.replacement);
        (answer, true)
    }

    /// The answer that keeps the result from the model, and whether it does that.
    fn withhold(&mut self, outcome: &Outcome<'_>, reason: &str) -> (Answer, bool) {
        let denial = self.deny(reason);
        if let Some(answer) = (self.agent.replies.replace)(outcome, reason) {
            self.changes.result = Some(reason.into());
            return (answer.and(denial), true);
        }
        let title = self.agent.title;
        self.tell(format_args!(
            "{title} cannot withhold this result, so the model sees it despite a plugin: {reason}"
        ));
        (denial, false)
    }
}
