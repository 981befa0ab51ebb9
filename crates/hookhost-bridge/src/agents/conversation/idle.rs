//! The end of a turn, and plugins that want it to come later or sooner.

use std::path::Path;
use std::time::Duration;

use hookhost::HookKind;
use hookhost::hooks::{Hook, TextComplete};
use serde_json::{Value, json};
use tokio::time::error::Elapsed;
use tokio::time::{sleep, timeout_at};

use super::BRIEFLY;
use crate::agents::profile::Reply;
use crate::agents::respond::Exchange;
use crate::agents::{Answer, Moment};
use crate::session::Session;

/// For what is under way already: a prompt that nobody awaits, or the handler of the event before.
const MOMENT: Duration = Duration::from_millis(200);
/// Plugins that go on while todos are open count down first, on a timer that no handler awaits.
const COUNTDOWN: Duration = Duration::from_secs(4);
const TRANSCRIPT_READS: usize = 20;
const TRANSCRIPT_PAUSE: Duration = Duration::from_millis(50);

impl Exchange<'_> {
    pub(in crate::agents) async fn stop(&mut self) -> Answer {
        if let Some(reply) = self.reply().await.filter(|it| !it.is_empty()) {
            self.hear_reply(&reply).await;
        }
        self.go_idle(None).await;
        let Ok(go_on) = self.agent.conversation.go_on else {
            self.rest().await;
            return Answer::default();
        };
        if self.wait_for_prompt().await.is_err() {
            self.tell_once(
                "a plugin was still at work on `session.idle` when the hook's time ran out; to \
                 wait longer, give `setup` a longer --deadline",
            );
        }
        let Some(text) = self.continuation().await else {
            return Answer::default();
        };
        if self.agent.conversation.echoes_go_on {
            self.session(|session| session.expect_echo(&text));
        }
        go_on(self.event, &text)
    }

    pub(in crate::agents) async fn turn_failure(&mut self) {
        let message = &self.message.fields.error;
        let error = json!({ "name": "APIError", "data": { "message": message } });
        self.go_idle(Some(&error)).await;
        self.rest().await;
    }

    /// Why a plugin wants no more done in this turn. A subagent stops with its parent.
    pub(in crate::agents) fn abort_reason(&self) -> Option<String> {
        let by = |id| {
            self.bridge
                .sessions
                .find(id, |it| it.state.aborted_by.clone())?
        };
        let plugin =
            by(self.message.own_session()).or_else(|| by(self.message.parent_session()?))?;
        Some(format!(
            "{plugin} has stopped this turn. Do nothing more, and end it now"
        ))
    }

    /// The answer that stops the turn, if a plugin asked for that. Where the agent has no such
    /// answer, its calls are denied until the model gives up.
    pub(super) async fn halt(&mut self) -> Option<Answer> {
        use Moment::{Prompt, ToolCall, ToolFailure, ToolResult};
        if !matches!(
            self.event.moment,
            Prompt | ToolCall | ToolResult | ToolFailure
        ) {
            return None;
        }
        let plugin = self.session(|session| session.state.aborted_by.clone())?;
        let notice = format!("{plugin} has stopped this turn");
        let halt = self.agent.conversation.halt.ok();
        let answer = match halt.filter(|_| self.message.parent_session().is_none()) {
            Some(halt) => halt(&notice),
            None if self.event.moment == Prompt => self.event.deny(&notice),
            None => {
                self.tell_once(format_args!("{notice}, so all further calls are denied"));
                return None;
            }
        };
        self.is_turned_down = true;
        // The agent sends no message about the end of such a turn.
        let error = json!({ "name": "MessageAbortedError", "data": { "message": notice } });
        self.go_idle(Some(&error)).await;
        self.rest().await;
        Some(answer)
    }

    async fn reply(&self) -> Option<String> {
        let fields = &self.message.fields;
        let given = fields.last_assistant_message.as_str();
        match self.agent.conversation.reply.ok()? {
            Reply::Given => given.map(str::to_owned),
            Reply::AfterEarlierOnes => {
                let all = given?;
                let earlier =
                    self.session(|it| std::mem::replace(&mut it.state.replied, all.len()));
                Some(all.get(earlier..).unwrap_or(all).trim_start().to_owned())
            }
            Reply::InTranscript(find) => self.reply_in_transcript(find).await,
        }
    }

    /// The agent writes its transcript a little after it has called the hook.
    async fn reply_in_transcript(&self, find: fn(&Path) -> Option<String>) -> Option<String> {
        let transcript = self.message.fields.transcript_path.as_str();
        let transcript =
            transcript.filter(|_| self.bridge.sessions.are_followed(&self.bridge.host))?;
        for _ in 0..TRANSCRIPT_READS {
            if let Some(reply) = find(transcript.as_ref()) {
                return Some(reply);
            }
            sleep(TRANSCRIPT_PAUSE).await;
        }
        self.log_once(format_args!(
            "plugins missed a reply, which was not in {}'s transcript",
            self.agent.title
        ));
        None
    }

    async fn hear_reply(&mut self, reply: &str) {
        let part = self.advance(Session::begin_text).await;
        if self.bridge.host.listens(HookKind::TextComplete) {
            let mut hook = TextComplete::new(reply)
                .in_session(self.message.own_session())
                .with_input("messageID", part["messageID"].clone())
                .with_input("partID", part["id"].clone());
            let hearing = self.hear(&mut hook).await;
            self.has_passed(&hearing.verdict, HookKind::TextComplete);
            let is_same = hook.text() == reply;
            hearing.close(&mut hook, is_same);
            if !is_same {
                let title = self.agent.title;
                self.tell_once(format_args!(
                    "a plugin's change to a reply had no effect: {title} has shown it already"
                ));
            }
        }
        self.advance(|session| session.end_text(part, reply)).await;
    }

    async fn go_idle(&self, error: Option<&Value>) {
        self.advance(|session| session.end_turn(error)).await;
        // Plugins set a marker at each of the two events, and the second must be the one that stays.
        self.settle(MOMENT).await;
        self.advance(Session::announce_idle).await;
    }

    /// The turn is over, whatever plugins want. A script may end with its agent, so they get a moment.
    async fn rest(&mut self) {
        self.settle(BRIEFLY).await;
        if self.session(|session| session.owes_reply()) {
            let title = self.agent.title;
            self.tell_once(format_args!(
                "a plugin cannot send {title} back to work here, so its text goes with the next prompt"
            ));
        }
    }

    /// Waits until a plugin has prompted, or none is likely to.
    async fn wait_for_prompt(&self) -> Result<(), Elapsed> {
        if !self.bridge.host.listens(HookKind::Event) {
            return Ok(());
        }
        let silence = async {
            self.bridge
                .host
                .settle_session(self.message.own_session())
                .await;
            let (has_open_todos, lateness) =
                self.session(|session| (session.were_open_todos_read, session.lateness));
            let countdown = if has_open_todos { COUNTDOWN } else { MOMENT };
            sleep(countdown.max(lateness * 3 / 2)).await;
        };
        let prompt = async {
            self.bridge
                .sessions
                .prompted(self.message.own_session())
                .await;
            // Its handler may have more to do, and other plugins more to say.
            self.settle(BRIEFLY).await;
        };
        let either = futures::future::select(Box::pin(prompt), Box::pin(silence));
        timeout_at(self.last_moment, either).await.map(drop)
    }

    /// The text with which plugins send the agent back to work, if they do and may.
    async fn continuation(&mut self) -> Option<String> {
        let most = self.bridge.max_continuations;
        let (asker, count) = self.session(|session| {
            session.state.aborted_by = None;
            let asker = session.state.queued.iter().find(|it| it.wants_reply);
            (
                asker.map(|it| it.plugin.clone()),
                session.state.continuations,
            )
        });
        let asker = asker?;
        if count >= most {
            self.session(|session| session.state.queued.retain(|it| !it.wants_reply));
            let fault = format!(
                "{asker} wants the agent to go on, but plugins have sent it back to work {count} \
                 times in a row, which is the limit (--max-continuations)"
            );
            self.log_once(&fault);
            self.tell(fault);
            return None;
        }
        let mut text = self.hear_prompts().await.join("\n\n");
        if text.trim().is_empty() {
            return None;
        }
        self.advance(|session| {
            session.state.continuations += 1;
            session.ask_model()
        })
        .await;
        self.transform().await;
        self.fill(&mut text);
        Some(text)
    }
}
