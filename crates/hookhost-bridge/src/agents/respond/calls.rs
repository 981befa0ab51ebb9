//! A tool call, and the request for permission to run it.

use hookhost::hooks::{Hook, PermissionAsk};
use hookhost::{Decision, HookKind, Verdict};
use serde_json::{Value, json};

use super::Exchange;
use crate::agents::Answer;
use crate::agents::call::Call;
use crate::agents::subjects::Subject;
use crate::agents::tools::Kind;
use crate::bridge::{explain, objection};
use crate::session::Ending;

/// The longest rewritten input that a denial spells out for the model.
const LONGEST_SUGGESTION: usize = 4_000;

impl Exchange<'_> {
    pub(super) async fn tool_call(&mut self) -> Answer {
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

    pub(super) async fn permission(&mut self) -> Answer {
        let call = self.call();
        let asked = call.hook(&call.tool, call.args.clone());
        let hook = PermissionAsk::for_call_in(&asked, self.bridge.host.directory());
        let mut hook = call.with_origin(hook.with_input("id", asked.call_id()));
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
            let (permission, patterns) = (hook.permission(), Vec::from_iter(hook.patterns()));
            let request =
                json!({ "permission": permission, "patterns": patterns, "metadata": call.args });
            self.advance(|session| session.ask_permission(&call.tool, request))
                .await;
        }
        answer.unwrap_or_default()
    }
}
