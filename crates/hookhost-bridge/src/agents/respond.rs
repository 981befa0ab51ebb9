//! From a message, through the plugins, to an answer.

use std::fmt::Display;
use std::time::Duration;

use hookhost::hooks::{ChatMessage, CommandCall, Event, Hook, PermissionAsk, ToolResult};
use hookhost::{Decision, HookKind, Payload, Verdict};
use serde_json::{Value, json};

use super::call::Call;
use super::deliveries::Changes;
use super::profile::Profile;
use super::result::Outcome;
use super::subjects::Subject;
use super::tools::Kind;
use super::{Answer, HookEvent, Message, Moment};
use crate::Bridge;
use crate::bridge::{Hearing, explain, objection};

/// How long the end of a turn waits for event handlers. A script may end with its agent.
const LAST_EVENTS: Duration = Duration::from_secs(2);
/// The longest rewritten input that a denial spells out for the model.
const LONGEST_SUGGESTION: usize = 4_000;

impl Bridge {
    /// Passes an agent's message through the plugins.
    pub async fn answer(&self, message: &Message) -> Answer {
        let max_depth = self.host.limits().max_depth;
        if message.depth > max_depth {
            return message.event.failure(crate::json::too_deep(max_depth));
        }
        match &message.stamp {
            Some(stamp) => {
                (self
                    .deliveries
                    .answer_once(message, stamp, self.judge(message)))
                .await
            }
            None => self.judge(message).await.0,
        }
    }

    /// Has any message judged anew, since the plugins are not those that answered.
    #[doc(hidden)]
    pub fn forget_answers(&self) {
        self.deliveries.forget();
    }

    async fn judge(&self, message: &Message) -> (Answer, Changes) {
        let mut exchange = Exchange {
            bridge: self,
            message,
            event: message.event,
            agent: message.event.profile(),
            notices: Vec::new(),
            changes: Changes::default(),
        };
        let answer = exchange.answer().await;
        let answer = exchange.notices.iter().fold(answer, Answer::with_notice);
        (answer, exchange.changes)
    }
}

/// One message on its way through the plugins.
struct Exchange<'a> {
    bridge: &'a Bridge,
    message: &'a Message,
    event: HookEvent,
    agent: &'static Profile,
    notices: Vec<String>,
    changes: Changes,
}

impl<'a> Exchange<'a> {
    async fn answer(&mut self) -> Answer {
        let (session, fields) = (self.message.session_id(), &self.message.fields);
        let event = match self.event.moment {
            Moment::Unheard => return Answer::default(),
            Moment::Prompt => return self.prompt().await,
            Moment::SlashCommand => return self.slash_command().await,
            Moment::ToolCall => {
                let answer = self.tool_call().await;
                return answer.unwrap_or_else(|reason| self.event.deny(&reason));
            }
            Moment::Permission => return self.permission().await,
            Moment::ToolResult | Moment::ToolFailure => return self.tool_result().await,
            Moment::SessionStart if fields.source.as_deref() == Some("compact") => {
                Event::new("session.compacted", json!({ "sessionID": session }))
            }
            Moment::SessionStart => {
                let info =
                    json!({ "id": session, "directory": self.bridge.host.directory().to_str() });
                Event::new(
                    "session.created",
                    json!({ "sessionID": session, "info": info }),
                )
            }
            Moment::Stop => Event::session_idle(session),
            Moment::TurnFailure => {
                let error = json!({ "name": "APIError", "data": { "message": fields.error } });
                Event::new(
                    "session.error",
                    json!({ "sessionID": session, "error": error }),
                )
            }
        };
        self.emit(event).await;
        if self.event.moment != Moment::SessionStart {
            let _unfinished = tokio::time::timeout(LAST_EVENTS, self.bridge.host.settle()).await;
        }
        Answer::default()
    }

    async fn prompt(&mut self) -> Answer {
        let prompt = self.message.fields.prompt.as_deref().unwrap_or_default();
        // An agent may send one, with nothing of the user's, each time it goes back to the model.
        if prompt.is_empty() {
            return Answer::default();
        }
        let mut hook = ChatMessage::new(prompt)
            .in_session(self.message.session_id())
            .with_input("origin", self.message.origin());
        let hearing = self.hear(&mut hook).await;
        if let Some(reason) = objection(&hearing.verdict) {
            hearing.close(&mut hook, true);
            return self.event.deny(&reason);
        }
        // No agent lets a hook replace the prompt, but most take text to go with it.
        let text = text_of(hook.parts());
        let (answer, is_applied) = match text.split_once(prompt) {
            Some((before, after)) => self.add(&format!("{before}\n{after}"), "the prompt"),
            None => (self.instead(&text, "the prompt"), false),
        };
        hearing.close(&mut hook, is_applied);
        answer
    }

    async fn slash_command(&mut self) -> Answer {
        let (session, fields) = (self.message.session_id(), &self.message.fields);
        let name = fields.command_name.as_deref().unwrap_or_default();
        let arguments = fields.command_args.as_deref().unwrap_or_default();
        let mut hook = CommandCall::new(name, arguments)
            .in_session(session)
            .with_input("origin", self.message.origin());
        let hearing = self.hear(&mut hook).await;
        if let Some(reason) = objection(&hearing.verdict) {
            hearing.close(&mut hook, true);
            return self.event.deny(&reason);
        }
        let text = text_of(hook.parts());
        let (answer, is_applied) = if hook.arguments() == arguments {
            self.add(&text, "a slash command")
        } else {
            let text = format!("The arguments of /{name} are: {}\n{text}", hook.arguments());
            (self.instead(&text, "a slash command's arguments"), false)
        };
        hearing.close(&mut hook, is_applied);
        let executed = json!({ "name": name, "arguments": arguments, "sessionID": session });
        self.emit(Event::new("command.executed", executed)).await;
        answer
    }

    /// An error is the reason to deny the call.
    async fn tool_call(&mut self) -> Result<Answer, String> {
        let call = self.call();
        self.tell_what_is_unknown(&call);
        let subjects = match call.subjects() {
            Err(_) if !self.bridge.host.listens(HookKind::ToolCall) => Vec::new(),
            subjects => subjects?,
        };
        let (mut question, mut rewrite, mut input) = (Answer::default(), Answer::default(), None);
        for subject in subjects {
            let mut hook = call.hook(&subject.tool, subject.args.clone());
            let hearing = self.hear(&mut hook).await;
            match self.question_for(&hearing.verdict) {
                Ok(None) => {}
                Ok(Some(answer)) => question = answer,
                Err(reason) => {
                    hearing.close(&mut hook, true);
                    return Err(reason);
                }
            }
            let rewritten = (*hook.args() != subject.args).then(|| {
                let input = input.get_or_insert_with(|| call.message.tool_input().clone());
                self.rewrite(&call, &subject, hook.args(), input)
            });
            hearing.close(&mut hook, !matches!(rewritten, Some(Err(_))));
            rewrite = rewritten.transpose()?.unwrap_or(rewrite);
        }
        self.changes.input = input;
        Ok(question.and(rewrite))
    }

    /// The question that a verdict has for the user, or the reason to deny.
    fn question_for(&self, verdict: &Verdict) -> Result<Option<Answer>, String> {
        let asks = verdict.decision == Decision::Ask;
        match asks.then(|| (self.agent.replies.ask)(self.event, &explain(verdict))) {
            Some(Some(question)) => Ok(Some(question)),
            _ => objection(verdict).map_or(Ok(None), Err),
        }
    }

    /// The guards judged the changed call. So if it cannot be made, the one as written must not run.
    fn rewrite(
        &mut self,
        call: &Call<'_>,
        subject: &Subject,
        changed: &Value,
        input: &mut Value,
    ) -> Result<Answer, String> {
        if let Err(change) = call.apply(subject, changed, input) {
            self.tell(format_args!("a call was denied, since a plugin {change}"));
            return Err(format!("a plugin {change}"));
        }
        if input == call.message.tool_input() {
            return Ok(Answer::default());
        }
        (self.agent.replies.rewrite)(self.event, input).ok_or_else(|| {
            let title = self.agent.title;
            let fault = format!("a plugin changed the arguments, which {title} cannot take here");
            self.tell(format_args!("a call was denied, since {fault}"));
            match input.to_string() {
                long if long.len() > LONGEST_SUGGESTION => fault,
                input => format!("{fault}. Make the call with these instead: {input}"),
            }
        })
    }

    fn tell_what_is_unknown(&mut self, call: &Call<'_>) {
        if self.event.sender.is_none() {
            self.tell(
                "this message is of no agent and event that hookhost knows. Its command was \
                 judged, but all else that this agent does may be unguarded",
            );
        } else if matches!(call.kind, Kind::Unknown) && call.suspected_command().is_some() {
            self.tell(format_args!(
                "the tool {:?} is unknown, so its command was judged as a shell command",
                call.tool
            ));
        }
    }

    async fn permission(&mut self) -> Answer {
        let call = self.call();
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
            .in_session(self.message.session_id())
            .with_input("id", self.message.call_id())
            .with_input("metadata", call.args.clone())
            .with_input("origin", self.message.origin());
        let hearing = self.hear(&mut hook).await;
        let answer = match hearing.verdict.decision {
            Decision::Deny => Some(self.event.deny(&explain(&hearing.verdict))),
            Decision::Allow if self.bridge.allow_answers_prompts => {
                (self.agent.replies.grant)(self.event)
            }
            _ => None,
        };
        hearing.close(&mut hook, true);
        answer.unwrap_or_default()
    }

    async fn tool_result(&mut self) -> Answer {
        let call = self.call();
        let outcome = Outcome::new(&call);
        // OpenCode has no result for a tool that failed, but a command's failure is its result.
        if outcome.failed() && call.tool != "bash" {
            return Answer::default();
        }
        if call.edits_files() {
            let files = outcome.edited_file().map(|file| vec![file.to_owned()]);
            for file in files.unwrap_or_else(|| call.files()) {
                self.emit(Event::new("file.edited", json!({ "file": file })))
                    .await;
            }
        }
        let mut hook = ToolResult::new(&call.hook(&call.tool, call.args.clone()), &outcome.text);
        if call.tool == "bash"
            && let Some(status) = (self.agent.results.exit_status)(&outcome)
        {
            hook.set_metadata("exit", status);
        }
        let hearing = self.hear(&mut hook).await;
        let (answer, is_applied) = if hearing.verdict.is_deny() {
            self.withhold(&outcome, &explain(&hearing.verdict))
        } else if hook.output() != outcome.text {
            self.replace(&outcome, hook.output())
        } else {
            (Answer::default(), true)
        };
        hearing.close(&mut hook, is_applied);
        answer
    }

    /// The answer that has the model read `new`, and whether it does that.
    fn replace(&mut self, outcome: &Outcome<'_>, new: &str) -> (Answer, bool) {
        let added = new.strip_prefix(&outcome.text);
        if let Some(added) = added.filter(|_| !(self.agent.results.replaces_cleanly)(outcome)) {
            return self.add(added, "a tool's result");
        }
        let Some(answer) = (self.agent.replies.replace)(outcome, new) else {
            return (self.instead(new, "a tool's result"), false);
        };
        self.changes.result = Some(new.into());
        self.tell_if_cut(new, self.agent.limits.replacement);
        (answer, true)
    }

    /// The answer that keeps the result from the model, and whether it does that.
    fn withhold(&mut self, outcome: &Outcome<'_>, reason: &str) -> (Answer, bool) {
        let denial = self.event.deny(reason);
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

    /// The answer that adds `text` to `what`, and whether the agent takes it.
    fn add(&mut self, text: &str, what: &str) -> (Answer, bool) {
        let answer = self.context(text);
        if answer.is_none() {
            let title = self.agent.title;
            self.tell(format_args!(
                "a plugin added text to {what}, which {title} cannot take"
            ));
        }
        let is_taken = answer.is_some();
        (answer.unwrap_or_default(), is_taken)
    }

    /// The next best to replacing `what` with `text`.
    fn instead(&mut self, text: &str, what: &str) -> Answer {
        let answer = self.context(text);
        let seen = if answer.is_some() {
            "both"
        } else {
            "the original"
        };
        let title = self.agent.title;
        self.tell(format_args!(
            "a plugin rewrote {what}, which {title} cannot replace, so the model sees {seen}"
        ));
        answer.unwrap_or_default()
    }

    fn context(&mut self, text: &str) -> Option<Answer> {
        let text = text.trim();
        if text.is_empty() {
            return Some(Answer::default());
        }
        let answer = (self.agent.replies.context)(self.event, text)?;
        self.tell_if_cut(text, self.agent.limits.context);
        Some(answer)
    }

    fn tell_if_cut(&mut self, text: &str, limit: Option<usize>) {
        if let Some(limit) = limit.filter(|limit| text.len() > *limit) {
            let (title, length) = (self.agent.title, text.len());
            self.tell(format_args!(
                "a plugin's text has {length} bytes, and {title} shows the model only about {limit}"
            ));
        }
    }

    fn call(&self) -> Call<'a> {
        Call::new(self.message, self.bridge.host.directory())
    }

    async fn hear(&mut self, hook: &mut (impl AsMut<Payload> + Send)) -> Hearing<'a> {
        let hearing = self.bridge.hear(hook).await;
        for notice in &hearing.verdict.notices {
            self.tell(notice);
        }
        hearing
    }

    async fn emit(&self, mut event: Event) {
        let _queued = self.bridge.dispatch(&mut event).await;
    }

    /// Tells the user, once however many subjects give cause.
    fn tell(&mut self, notice: impl Display) {
        let notice = format!("hookhost: {notice}");
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }
}

fn text_of(parts: &[Value]) -> String {
    Vec::from_iter(parts.iter().filter_map(|part| part["text"].as_str())).join("\n")
}
