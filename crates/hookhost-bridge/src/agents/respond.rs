//! From a message, through the plugins, to an answer.

use std::time::Duration;

use hookhost::hooks::{ChatMessage, Event, Hook, PermissionAsk, ToolResult};
use hookhost::{Decision, HookKind};
use serde_json::json;

use super::call::Call;
use super::result::Outcome;
use super::{Agent, Answer, Message, Moment};
use crate::Bridge;
use crate::bridge::{explain, objection};

/// How long the end of a turn waits for event handlers. A script may end with its agent.
const LAST_EVENTS: Duration = Duration::from_secs(2);

impl Bridge {
    /// Passes an agent's message through the plugins.
    pub async fn answer(&self, message: &Message) -> Answer {
        let max_depth = self.host.limits().max_depth;
        if message.depth > max_depth {
            return message.event.failure(crate::json::too_deep(max_depth));
        }
        let session = message.session_id();
        let mut event = match message.event.moment {
            Moment::Prompt => return self.prompt(message).await,
            Moment::ToolCall => {
                let answer = self.tool_call(message).await;
                return answer.unwrap_or_else(|reason| message.event.block(reason));
            }
            Moment::Permission => return self.permission(message).await,
            Moment::ToolResult | Moment::ToolFailure => return self.tool_result(message).await,
            Moment::SessionStart if message.fields.source.as_deref() == Some("compact") => {
                Event::new("session.compacted", json!({ "sessionID": session }))
            }
            Moment::SessionStart => {
                let info = json!({ "id": session, "directory": self.host.directory().to_str() });
                Event::new(
                    "session.created",
                    json!({ "sessionID": session, "info": info }),
                )
            }
            Moment::Stop => Event::session_idle(session),
            Moment::TurnFailure => {
                let error =
                    json!({ "name": "APIError", "data": { "message": message.fields.error } });
                Event::new(
                    "session.error",
                    json!({ "sessionID": session, "error": error }),
                )
            }
        };
        let _queued = self.dispatch(&mut event).await;
        if message.event.moment != Moment::SessionStart {
            let _unfinished = tokio::time::timeout(LAST_EVENTS, self.host.settle()).await;
        }
        Answer::default()
    }

    async fn prompt(&self, message: &Message) -> Answer {
        let prompt = message.fields.prompt.as_deref().unwrap_or_default();
        let mut hook = ChatMessage::new(prompt)
            .in_session(message.session_id())
            .with_input("origin", message.origin());
        if let Some(reason) = objection(&self.dispatch(&mut hook).await) {
            return message.event.block(reason);
        }
        // No agent lets a hook replace the prompt, but all take text to go with it.
        let parts = hook.parts().iter().filter_map(|part| part["text"].as_str());
        let text = parts.collect::<Vec<_>>().join("\n");
        match text.split_once(prompt) {
            Some((before, after)) => {
                Answer::default().with_context(message.event, &format!("{before}\n{after}"))
            }
            None => Answer::default().with_context(message.event, &text).with_notice(
                "hookhost: a plugin rewrote the prompt, which this agent cannot replace, so the \
                 model sees both",
            ),
        }
    }

    /// An error is the reason to block the call.
    async fn tool_call(&self, message: &Message) -> Result<Answer, String> {
        let (event, call) = (message.event, Call::new(message, self.host.directory()));
        let mut input = None;
        let mut question = None;
        let subjects = match call.subjects() {
            Err(_) if !self.host.listens(HookKind::ToolCall) => Vec::new(),
            subjects => subjects?,
        };
        for subject in subjects {
            let mut hook = call.hook(subject.args.clone());
            let verdict = self.dispatch(&mut hook).await;
            // Codex runs the tool on `ask`, and Gemini CLI lets it overrule a policy's denial.
            if verdict.decision == Decision::Ask && event.agent == Agent::ClaudeCode {
                question = Some(explain(&verdict));
            } else if let Some(reason) = objection(&verdict) {
                return Err(reason);
            }
            if *hook.args() != subject.args {
                let input = input.get_or_insert_with(|| message.tool_input().clone());
                call.apply(&subject, hook.args(), input)?;
            }
        }
        let answer = question.map_or_else(Answer::default, |it| event.decide("ask", it));
        Ok(match input {
            Some(input) => event.rewrite(answer, input),
            None => answer,
        })
    }

    async fn permission(&self, message: &Message) -> Answer {
        let (event, call) = (message.event, Call::new(message, self.host.directory()));
        let files = call.files();
        let others = ["command", "url"]
            .into_iter()
            .filter_map(|key| call.args[key].as_str());
        let patterns: Vec<_> = files.iter().map(String::as_str).chain(others).collect();
        let permission = if call.edits_files() {
            "edit"
        } else {
            &call.tool
        };
        let mut hook = PermissionAsk::new(permission, &patterns)
            .in_session(message.session_id())
            .with_input("id", message.call_id())
            .with_input("metadata", call.args.clone())
            .with_input("origin", message.origin());
        let verdict = self.dispatch(&mut hook).await;
        match verdict.decision {
            Decision::Deny => event.block(explain(&verdict)),
            Decision::Allow if self.allow_answers_prompts => {
                Answer::default().with_specific(event, "decision", json!({ "behavior": "allow" }))
            }
            _ => Answer::default(),
        }
    }

    async fn tool_result(&self, message: &Message) -> Answer {
        let (call, outcome) = (
            Call::new(message, self.host.directory()),
            Outcome::new(message),
        );
        // OpenCode has no result for a tool that failed, but a command's failure is its result.
        if outcome.failed() && call.tool != "bash" {
            return Answer::default();
        }
        if call.edits_files() {
            let files = outcome.edited_file().map(|file| vec![file.to_owned()]);
            for file in files.unwrap_or_else(|| call.files()) {
                let mut event = Event::new("file.edited", json!({ "file": file }));
                let _queued = self.dispatch(&mut event).await;
            }
        }
        let mut hook = ToolResult::new(&call.hook(call.args.clone()), &outcome.text);
        if let Some(status) = outcome.exit_status().filter(|_| call.tool == "bash") {
            hook.set_metadata("exit", status);
        }
        let verdict = self.dispatch(&mut hook).await;
        if verdict.is_deny() {
            outcome.withhold(explain(&verdict))
        } else if hook.output() != outcome.text {
            outcome.replace(hook.output())
        } else {
            Answer::default()
        }
    }
}
