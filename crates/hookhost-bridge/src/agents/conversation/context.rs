//! Text for the model: prompts, plugins' notes, and what the transforms add.

use std::collections::BTreeMap;

use hookhost::hooks::{ChatMessage, Hook, MessagesTransform, SystemTransform};
use hookhost::{HookKind, Verdict};
use serde_json::json;
use tokio::time::timeout_at;

use super::BRIEFLY;
use crate::agents::Answer;
use crate::agents::respond::Exchange;
use crate::bridge::{Hearing, explain, objection};
use crate::session::additions::{self, Additions};
use crate::session::{Entry, Session};

/// A plugin may answer a prompt with a prompt. What is left after this many waits for the next step.
const ROUNDS: usize = 3;

impl<'a> Exchange<'a> {
    /// The user's prompt as a message that plugins have yet to hear.
    pub(in crate::agents) async fn draft_prompt(&self, prompt: &str) -> Entry {
        // What plugins began at the start of the session is meant for its first prompt.
        if self.session(|session| session.is_unprompted()) {
            self.settle(BRIEFLY).await;
        }
        self.advance(|session| {
            session.begin_turn();
            session.announce_update();
            session.draft(vec![json!({ "type": "text", "text": prompt })])
        })
        .await
    }

    /// Passes a draft through `chat.message`, which may change its parts.
    pub(in crate::agents) async fn hear_draft(
        &mut self,
        draft: &mut Entry,
    ) -> (ChatMessage, Hearing<'a>) {
        let mut hook = ChatMessage::new("")
            .in_session(self.message.own_session())
            .with_input("agent", draft.info["agent"].clone())
            .with_input("model", draft.info["model"].clone())
            .with_input("messageID", draft.info["id"].clone())
            .with_input("origin", self.message.origin());
        *hook.parts_mut() = std::mem::take(&mut draft.parts);
        (hook.as_mut().output_mut()).insert("message".into(), draft.info.clone());
        let hearing = self.hear(&mut hook).await;
        draft.parts = hook.parts().to_vec();
        let message = hook.message();
        let choices = ["agent", "model", "variant", "tools"];
        if choices.iter().any(|key| message[key] != draft.info[key]) {
            self.log_once(format_args!(
                "a plugin's choice of agent, model or tools had no effect: {} makes its own",
                self.agent.title
            ));
        }
        if let Some(system) = message["system"].as_str() {
            self.offer(HookKind::ChatMessage.name(), &[system.to_owned()]);
        }
        (hook, hearing)
    }

    /// The user's prompt has passed, and the agent goes to work.
    pub(in crate::agents) async fn accept_prompt(&mut self, prompt: &str, entry: Entry) {
        self.advance(|session| {
            if session.state.title.is_none() {
                session.entitle(prompt);
            }
            session.accept(entry);
            session.announce_update();
        })
        .await;
        self.pass_on_prompts().await;
        self.advance(Session::ask_model).await;
        self.transform().await;
    }

    /// A subagent is at work on this prompt already, so a denial can only stop its calls.
    pub(super) async fn hear_task(&mut self, prompt: &str) {
        let mut entry = self.draft_prompt(prompt).await;
        let (mut hook, hearing) = self.hear_draft(&mut entry).await;
        if objection(&hearing.verdict).is_some() {
            let by = hearing.verdict.by.as_deref().unwrap_or("a plugin");
            self.session(|session| session.state.aborted_by = Some(by.to_owned()));
            let reason = explain(&hearing.verdict);
            self.tell(format_args!(
                "a subagent's task was denied, so its calls are: {reason}"
            ));
            return hearing.close(&mut hook, false);
        }
        let text = entry.text();
        let added = text.split_once(prompt);
        hearing.close(&mut hook, added.is_some());
        match added {
            Some((before, after)) => self.send(&format!("{before}\n{after}")),
            None => self.log_once("a plugin rewrote a subagent's task, which had no effect"),
        }
        self.advance(|session| session.accept(entry)).await;
    }

    /// Makes plugins' prompts part of the session. Gives the text of those that want a reply, and
    /// leaves that of the others for [`deliver`](Self::deliver).
    pub(super) async fn hear_prompts(&mut self) -> Vec<String> {
        let (mut requests, mut notes) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for _ in 0..ROUNDS {
            for mut prompt in self.session(|session| std::mem::take(&mut session.state.queued)) {
                let (mut hook, hearing) = self.hear_draft(&mut prompt.entry).await;
                let objection = objection(&hearing.verdict);
                hearing.close(&mut hook, true);
                if let Some(reason) = objection {
                    let plugin = prompt.plugin;
                    self.tell_once(format_args!("a prompt of {plugin} was denied: {reason}"));
                    continue;
                }
                match prompt.wants_reply {
                    true => requests.push(prompt.entry.text()),
                    false => notes
                        .entry(prompt.plugin)
                        .or_default()
                        .push(prompt.entry.text()),
                }
                self.advance(|session| session.accept(prompt.entry)).await;
            }
        }
        for (plugin, texts) in notes {
            if !self.session(|session| session.state.outbox.offer_notes(&plugin, texts)) {
                self.tell_of_overflow();
            }
        }
        requests
    }

    /// After a compaction, gives each plugin's last notes again, unless it has just written new ones.
    pub(super) async fn repeat_notes(&mut self) {
        self.pass_on_prompts().await;
        if !self.session(|session| session.state.outbox.repeat_notes()) {
            self.tell_of_overflow();
        }
    }

    /// While the agent is at work, a prompt that wants a reply is only more for it to read.
    async fn pass_on_prompts(&mut self) {
        match timeout_at(self.last_moment, self.hear_prompts()).await {
            Ok(texts) => texts.iter().for_each(|text| self.send(text)),
            Err(_) => self.tell_of_delay(),
        }
    }

    /// The agent is about to ask the model. Finds out what plugins would add to the request.
    pub(in crate::agents) async fn transform(&mut self) {
        if timeout_at(self.last_moment, self.run_transforms())
            .await
            .is_err()
        {
            self.tell_of_delay();
        }
    }

    /// Text for the model is given up on, since the answer may also hold what a redactor did.
    fn tell_of_delay(&mut self) {
        self.tell_once("plugins took too long over their text for the model, so some is left out");
    }

    async fn run_transforms(&mut self) {
        if self.bridge.host.listens(HookKind::MessagesTransform) {
            let before = self.session(|session| session.remembered());
            let mut hook = MessagesTransform::new(before.clone());
            let hearing = self.hear(&mut hook).await;
            let added = additions::to_messages(&before, hook.messages());
            let is_applied = self.take(HookKind::MessagesTransform, &hearing.verdict, &added);
            hearing.close(&mut hook, is_applied);
        }
        if self.bridge.host.listens(HookKind::SystemTransform) {
            // Hooks are not shown the real one, and plugins append to its first piece.
            let stand_in = format!("(The system prompt of {}.)", self.agent.title);
            let mut hook =
                SystemTransform::new(self.session(|it| it.model()), vec![stand_in.clone()])
                    .in_session(self.message.own_session());
            let hearing = self.hear(&mut hook).await;
            let added = additions::to_system(&stand_in, hook.system());
            let is_applied = self.take(HookKind::SystemTransform, &hearing.verdict, &added);
            hearing.close(&mut hook, is_applied);
        }
    }

    /// Says whether all that the transform did has an effect.
    fn take(&mut self, kind: HookKind, verdict: &Verdict, added: &Additions) -> bool {
        if !self.has_passed(verdict, kind) {
            return false;
        }
        self.offer(kind.name(), &added.texts);
        if added.has_changes {
            self.log_once(format_args!(
                "what `{kind}` changed or removed had no effect: {} takes only added text",
                self.agent.title
            ));
        }
        !added.has_changes
    }

    /// OpenCode ends the turn when such a hook fails. Here only its text is missing.
    pub(super) fn has_passed(&mut self, verdict: &Verdict, kind: HookKind) -> bool {
        let objection = objection(verdict);
        if let Some(reason) = &objection {
            self.tell_once(format_args!("`{kind}` failed, and had no effect: {reason}"));
        }
        objection.is_none()
    }

    /// Queues for the model what `source` did not say last time too.
    pub(super) fn offer(&mut self, source: &str, texts: &[String]) {
        if !self.session(|session| session.state.outbox.offer(source, texts)) {
            self.tell_of_overflow();
        }
    }

    pub(in crate::agents) fn send(&mut self, text: &str) {
        if !self.session(|session| session.state.outbox.push(text)) {
            self.tell_of_overflow();
        }
    }

    fn tell_of_overflow(&mut self) {
        self.tell_once("plugins have more than 256 KiB of text for the model, so some is left out");
    }

    /// The answer with this exchange's own text, and as much waiting text as the agent takes now.
    pub(super) async fn deliver(&mut self) -> Answer {
        let conversation = &self.agent.conversation;
        let takes_more = self.is_entered && conversation.context_at.contains(&self.event.moment);
        let mut text = self.context.join("\n\n");
        if takes_more && !self.is_turned_down {
            self.pass_on_prompts().await;
            self.fill(&mut text);
        }
        let answer = (!text.is_empty()).then(|| (self.agent.replies.context)(self.event, &text));
        answer.flatten().unwrap_or_default()
    }

    pub(super) fn fill(&mut self, text: &mut String) {
        let limit = self.agent.limits.context.unwrap_or(usize::MAX);
        let is_all = self.session(|session| {
            session.state.outbox.fill(text, limit);
            session.state.outbox.is_empty()
        });
        if !is_all {
            let title = self.agent.title;
            self.tell_once(format_args!(
                "{title} takes about {limit} bytes of plugins' text at a time, so the model gets \
                 the rest with its next steps"
            ));
        }
    }
}
