//! From a message, through the plugins, to an answer.

use std::fmt::Display;
use std::time::Duration;

use hookhost::hooks::{CommandCall, Event, Hook, PermissionAsk, ToolResult};
use hookhost::{Decision, HookKind, Payload, Verdict};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::call::{Call, permission_for};
use super::conversation::{describe, last_moment};
use super::deliveries::Changes;
use super::profile::Profile;
use super::result::Outcome;
use super::subjects::Subject;
use super::tools::Kind;
use super::{Answer, HookEvent, Message, Moment};
use crate::Bridge;
use crate::bridge::{Hearing, explain, objection};
use crate::session::Ending;

/// The longest rewritten input that a denial spells out for the model.
const LONGEST_SUGGESTION: usize = 4_000;

impl Bridge {
    /// Passes an agent's message through the plugins.
    pub async fn answer(&self, message: &Message) -> Answer {
        let time = self.host.limits().idle_handler_timeout();
        self.answer_within(message, time).await
    }

    /// Like [`answer`](Self::answer), for a hook that waits only for `time`. Event handlers are
    /// waited for a little less than that. Guards keep their own deadlines.
    pub async fn answer_within(&self, message: &Message, time: Duration) -> Answer {
        let max_depth = self.host.limits().max_depth;
        if message.depth > max_depth {
            return message.event.failure(crate::json::too_deep(max_depth));
        }
        let answer = match &message.stamp {
            Some(stamp) => {
                (self
                    .deliveries
                    .answer_once(message, stamp, self.judge(message, time)))
                .await
            }
            None => self.judge(message, time).await.0,
        };
        answer.for_lookalikes(message, self.host.directory())
    }

    /// Has any message judged anew, since the plugins are not those that answered.
    #[doc(hidden)]
    pub fn forget_answers(&self) {
        self.deliveries.forget();
        self.suggestions.forget();
    }

    async fn judge(&self, message: &Message, time: Duration) -> (Answer, Changes) {
        let message = &*self.without_preamble(message);
        let mut exchange = Exchange {
            bridge: self,
            message,
            last_moment: last_moment(time),
            context: Vec::new(),
            is_entered: false,
            is_echo: false,
            is_turned_down: false,
            event: message.event,
            agent: message.event.profile(),
            notices: Vec::new(),
            changes: Changes::default(),
        };
        let answer = exchange.answer().await;
        let answer = exchange.notices.iter().fold(answer, Answer::with_notice);
        (answer, std::mem::take(&mut exchange.changes))
    }
}

/// One message on its way through the plugins.
pub(super) struct Exchange<'a> {
    pub(super) bridge: &'a Bridge,
    pub(super) message: &'a Message,
    pub(super) event: HookEvent,
    pub(super) agent: &'static Profile,
    /// When to stop waiting for event handlers.
    pub(super) last_moment: Instant,
    pub(super) notices: Vec<String>,
    /// What plugins added for the model to the very thing that the message is about.
    pub(super) context: Vec<String>,
    /// Whether it holds its session.
    pub(super) is_entered: bool,
    /// Whether the prompt is only the text with which plugins sent the agent back to work.
    pub(super) is_echo: bool,
    /// Whether the answer is a denial, with which agents drop any text for the model.
    pub(super) is_turned_down: bool,
    changes: Changes,
}

impl<'a> Exchange<'a> {
    async fn answer(&mut self) -> Answer {
        if !self.concerns_plugins() {
            return Answer::default();
        }
        self.enter().await;
        self.bridge.withdraw_leave(self.message);
        let mut answer = Answer::default();
        let is_compacted = self.message.fields.source.as_deref() == Some("compact");
        match self.event.moment {
            Moment::Prompt if self.is_echo => {}
            Moment::Prompt => answer = self.prompt().await,
            Moment::SlashCommand => answer = self.slash_command().await,
            Moment::ToolCall => answer = self.tool_call().await,
            Moment::Permission => answer = self.permission().await,
            Moment::ToolResult | Moment::ToolFailure => answer = self.tool_result().await,
            Moment::Stop | Moment::SubagentStop => answer = self.stop().await,
            Moment::TurnFailure => self.turn_failure().await,
            Moment::SessionStart if !is_compacted => self.begin_session().await,
            Moment::SessionStart | Moment::Compaction => self.compaction().await,
            Moment::Notification => self.notification().await,
            Moment::SessionEnd => self.end_session().await,
            Moment::SubagentStart | Moment::Unheard => {}
        }
        self.leave(answer).await
    }

    fn concerns_plugins(&self) -> bool {
        match self.event.moment {
            Moment::Unheard => false,
            // An agent may send one, with nothing of the user's, each time it goes back to the model.
            Moment::Prompt => self.message.fields.prompt.as_deref() != Some(""),
            // It also comes for the agent's own helpers, such as the one that writes a summary.
            Moment::SubagentStop => {
                let child = self.message.own_session();
                self.message.parent_session().is_some()
                    && self.bridge.sessions.find(child, |it| it.state.is_busy) == Some(true)
            }
            _ => true,
        }
    }

    async fn prompt(&mut self) -> Answer {
        let prompt = self.message.fields.prompt.as_deref().unwrap_or_default();
        let mut entry = self.draft_prompt(prompt).await;
        let (mut hook, hearing) = self.hear_draft(&mut entry).await;
        if let Some(reason) = objection(&hearing.verdict) {
            hearing.close(&mut hook, true);
            return self.deny(&reason);
        }
        // No agent lets a hook replace the prompt, but most take text to go with it.
        let text = entry.text();
        let is_applied = match text.split_once(prompt) {
            Some((before, after)) => self.add_to_prompt(&format!("{before}\n{after}")),
            None => self.instead(&text, "the prompt"),
        };
        hearing.close(&mut hook, is_applied);
        self.accept_prompt(prompt, entry).await;
        Answer::default()
    }

    /// What is too long to go with the prompt goes piece by piece.
    fn add_to_prompt(&mut self, text: &str) -> bool {
        if self
            .agent
            .limits
            .context
            .is_some_and(|limit| text.len() > limit)
        {
            self.send(text);
            return true;
        }
        self.add(text, "the prompt")
    }

    async fn slash_command(&mut self) -> Answer {
        let (session, fields) = (self.message.own_session(), &self.message.fields);
        let name = fields.command_name.as_deref().unwrap_or_default();
        let arguments = fields.command_args.as_deref().unwrap_or_default();
        let mut hook = CommandCall::new(name, arguments)
            .in_session(session)
            .with_input("origin", self.message.origin());
        let hearing = self.hear(&mut hook).await;
        if let Some(reason) = objection(&hearing.verdict) {
            hearing.close(&mut hook, true);
            return self.deny(&reason);
        }
        let text = text_of(hook.parts());
        let is_applied = if hook.arguments() == arguments {
            self.add(&text, "a slash command")
        } else {
            let text = format!("The arguments of /{name} are: {}\n{text}", hook.arguments());
            self.instead(&text, "a slash command's arguments")
        };
        hearing.close(&mut hook, is_applied);
        let executed = json!({ "name": name, "arguments": arguments, "sessionID": session });
        self.emit(Event::new("command.executed", executed)).await;
        Answer::default()
    }

    async fn tool_call(&mut self) -> Answer {
        let (call, id) = (self.call(), self.message.call_id());
        self.advance(|session| session.call_tool(&id, &call.tool))
            .await;
        match self.let_through(&call, &id).await {
            Ok(answer) => answer,
            Err(reason) => {
                self.advance(|session| session.end_tool(&id, &call.args, Ending::Failed(&reason)))
                    .await;
                self.deny(&reason)
            }
        }
    }

    /// An error is the reason to deny the call, as in all the steps of this.
    async fn let_through(&mut self, call: &Call<'_>, id: &str) -> Result<Answer, String> {
        let (answer, args) = self.judge_call(call).await?;
        if let Some(reason) = self.abort_reason() {
            return Err(reason);
        }
        let input = self.changes.input.clone();
        let input = input.as_ref().unwrap_or(self.message.tool_input());
        self.bridge.expect(call, input);
        let args = args.as_ref().unwrap_or(&call.args);
        self.advance(|session| session.run_tool(id, args)).await;
        let with_variables = match &*call.tool {
            "bash" => self.set_variables(call, input).await?,
            _ => None,
        };
        self.session(|session| session.rename_call(id, self.message.call_id_with(input)));
        let Some(input) = with_variables else {
            return Ok(answer);
        };
        let rewrite = (self.agent.replies.rewrite)(self.event, &input);
        self.changes.input = Some(input);
        Ok(answer.and(rewrite.unwrap_or_default()))
    }

    /// The guards' answer, and the arguments if they changed them.
    async fn judge_call(&mut self, call: &Call<'_>) -> Result<(Answer, Option<Value>), String> {
        self.tell_what_is_unknown(call);
        let subjects = match call.subjects() {
            Err(_) if !self.bridge.host.listens(HookKind::ToolCall) => Vec::new(),
            subjects => subjects?,
        };
        let (mut question, mut rewrite, mut input) = (Answer::default(), Answer::default(), None);
        let mut args = None;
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
                let is_asked_about = hearing.verdict.decision == Decision::Ask;
                self.rewrite(call, &subject, hook.args(), input, is_asked_about)
            });
            hearing.close(&mut hook, !matches!(rewritten, Some(Err(_))));
            if let Some(answer) = rewritten.transpose()? {
                rewrite = answer;
                let is_taken = input.as_ref() != Some(call.message.tool_input());
                args = (is_taken && subject.tool == call.tool).then(|| hook.args().clone());
            }
        }
        self.changes.input = input;
        Ok((question.and(rewrite), args))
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
        is_asked_about: bool,
    ) -> Result<Answer, String> {
        if let Err(change) = call.apply(subject, changed, input) {
            self.tell(format_args!("a call was denied, since a plugin {change}"));
            return Err(format!("a plugin {change}"));
        }
        if input == call.message.tool_input() {
            return Ok(Answer::default());
        }
        let rewrite = (self.agent.replies.rewrite)(self.event, input);
        if rewrite.is_none() && self.bridge.suggestions.take(self.message) {
            input.clone_from(call.message.tool_input());
            return Ok(Answer::default());
        }
        rewrite.ok_or_else(|| {
            if !is_asked_about {
                self.bridge.suggestions.add(self.message, input);
            }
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
                "this message is of no agent and event that hookhost knows. Its commands and \
                 files were judged, but all else that this agent does may be unguarded",
            );
        } else if matches!(call.kind, Kind::Unknown)
            && let Some(suspect) = call.suspects().first()
            && call.tool != suspect.tool
        {
            self.tell(format_args!(
                "the tool {:?} is unknown, so it was judged as a call of `{}`",
                call.tool, suspect.tool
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
        let permission = permission_for(&call.tool);
        let hook = PermissionAsk::new(permission, &patterns)
            .in_session(self.message.own_session())
            .with_input("id", self.message.call_id())
            .with_input("metadata", call.args.clone());
        let mut hook = call.with_origin(hook);
        let hearing = self.hear(&mut hook).await;
        let denial = (hearing.verdict.is_deny()).then(|| explain(&hearing.verdict));
        let grants =
            hearing.verdict.decision == Decision::Allow && self.bridge.allow_answers_prompts;
        hearing.close(&mut hook, true);
        if let Some(reason) = denial.or_else(|| self.abort_reason()) {
            self.advance(|session| session.refuse_permission(&call.tool, &call.args, &reason))
                .await;
            return self.deny(&reason);
        }
        let answer = (self.agent.replies.grant)(self.event).filter(|_| grants);
        if answer.is_none() && self.agent.conversation.asking_notification.is_none() {
            let request =
                json!({ "permission": permission, "patterns": patterns, "metadata": call.args });
            self.advance(|session| session.ask_permission(&call.tool, request))
                .await;
        }
        answer.unwrap_or_default()
    }

    async fn tool_result(&mut self) -> Answer {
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

    /// Adds `text` to `what`, and says whether the agent takes it.
    fn add(&mut self, text: &str, what: &str) -> bool {
        let is_taken = self.add_context(text);
        if !is_taken {
            let title = self.agent.title;
            self.tell(format_args!(
                "a plugin added text to {what}, which {title} cannot take"
            ));
        }
        is_taken
    }

    /// The next best to replacing `what` with `text`, which never counts as applied.
    fn instead(&mut self, text: &str, what: &str) -> bool {
        let seen = if self.add_context(text) {
            "both"
        } else {
            "the original"
        };
        let title = self.agent.title;
        self.tell(format_args!(
            "a plugin rewrote {what}, which {title} cannot replace, so the model sees {seen}"
        ));
        false
    }

    fn add_context(&mut self, text: &str) -> bool {
        let text = text.trim();
        if text.is_empty() {
            return true;
        }
        let is_taken = (self.agent.replies.context)(self.event, text).is_some();
        if is_taken {
            self.tell_if_cut(text, self.agent.limits.context);
            self.context.push(text.to_owned());
        }
        is_taken
    }

    fn tell_if_cut(&mut self, text: &str, limit: Option<usize>) {
        if let Some(limit) = limit.filter(|limit| text.len() > *limit) {
            let (title, length) = (self.agent.title, text.len());
            self.tell(format_args!(
                "a plugin's text has {length} bytes, and {title} shows the model only about {limit}"
            ));
        }
    }

    fn deny(&mut self, reason: &str) -> Answer {
        self.is_turned_down = true;
        self.event.deny(reason)
    }

    fn call(&self) -> Call<'a> {
        let host = &self.bridge.host;
        Call::new(self.message, host.directory()).recognising_tools_of(host)
    }

    pub(super) async fn hear(&mut self, hook: &mut (impl AsMut<Payload> + Send)) -> Hearing<'a> {
        let hearing = self.bridge.hear(hook).await;
        for notice in &hearing.verdict.notices {
            self.tell(notice);
        }
        hearing
    }

    pub(super) async fn emit(&self, mut event: Event) {
        let _queued = self.bridge.dispatch(&mut event).await;
    }

    /// Tells the user, once however many subjects give cause.
    pub(super) fn tell(&mut self, notice: impl Display) {
        let notice = format!("hookhost: {notice}");
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }
}

fn text_of(parts: &[Value]) -> String {
    Vec::from_iter(parts.iter().filter_map(|part| part["text"].as_str())).join("\n")
}
