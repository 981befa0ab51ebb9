//! From a message, through the plugins, to an answer.

mod calls;
mod prompts;
mod results;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use hookhost::Payload;
use hookhost::hooks::Event;
use tokio::time::Instant;

use super::call::Call;
use super::conversation::last_moment;
use super::deliveries::Changes;
use super::profile::Profile;
use super::{Answer, HookEvent, Message, Moment};
use crate::Bridge;
use crate::bridge::Hearing;
use crate::decisions::Trial;

impl Bridge {
    /// Passes an agent's message through the plugins.
    pub async fn answer(&self, message: &Message) -> Answer {
        let time = self.host.limits().idle_handler_timeout();
        self.answer_within(message, time).await
    }

    /// Like [`answer`](Self::answer), for a hook that waits only for `time`. Event handlers are
    /// waited for a little less than that. Guards keep their own deadlines.
    pub async fn answer_within(&self, message: &Message, time: Duration) -> Answer {
        if let Some(trials) = &self.trials {
            (trials.clerk).heard_from(message.event.sender_name(), message.session_id());
        }
        let max_depth = self.host.limits().max_depth;
        if message.depth > max_depth {
            let cause = crate::json::too_deep(max_depth);
            if let Some(trial) = self
                .open_trial(message)
                .filter(|_| message.event.is_guarded())
            {
                trial.deny(&cause);
            }
            return message.event.failure(cause);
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

    fn open_trial(&self, message: &Message) -> Option<Arc<Trial>> {
        let trials = self.trials.as_ref()?;
        Some(trials.open(message.action_for(&self.host)?))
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
            trial: None,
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
    /// While the message is being judged, if decisions are kept.
    trial: Option<Arc<Trial>>,
}

impl<'a> Exchange<'a> {
    async fn answer(&mut self) -> Answer {
        if !self.concerns_plugins() {
            return Answer::default();
        }
        self.enter().await;
        self.bridge.withdraw_leave(self.message);
        self.trial = self.bridge.open_trial(self.message);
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
        if let Some(trial) = self.trial.take() {
            trial.pass(|| self.rewritten()?.action_for(&self.bridge.host));
        }
        self.leave(answer).await
    }

    /// The message as the agent would send it with the input that plugins gave the call.
    fn rewritten(&self) -> Option<Message> {
        let input = self.changes.input.clone()?;
        let mut message = self.message.clone();
        message.fields.tool_input = Some(input);
        Some(message)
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
        match self.trial.take().and_then(|trial| trial.deny(reason)) {
            // The way past a guard is for the user, so the model reads it only where it must.
            Some(hint) if self.event.shows_notices() => self.tell(hint),
            Some(hint) => return self.event.deny(&format!("{reason} ({hint})")),
            None => {}
        }
        self.event.deny(reason)
    }

    fn call(&self) -> Call<'a> {
        let host = &self.bridge.host;
        Call::new(self.message, host.directory()).recognising_tools_of(host)
    }

    pub(super) async fn hear(&mut self, hook: &mut (impl AsMut<Payload> + Send)) -> Hearing<'a> {
        let hearing = match &self.trial {
            Some(trial) => trial.hear(self.bridge, hook.as_mut()).await,
            None => self.bridge.hear(hook).await,
        };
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
