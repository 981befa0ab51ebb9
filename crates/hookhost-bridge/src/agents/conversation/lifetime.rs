//! How sessions and subagents begin, are compacted, and end.

use std::time::Duration;

use hookhost::HookKind;
use hookhost::hooks::SessionCompacting;
use serde_json::{Value, json};

use super::BRIEFLY;
use crate::agents::Moment;
use crate::agents::profile::Subagents;
use crate::agents::respond::Exchange;
use crate::session::Session;

/// Plugins rebuild their notes after a compaction, and the model is about to go on without them.
const AFTER_COMPACTION: Duration = Duration::from_secs(5);

impl Exchange<'_> {
    pub(in crate::agents) async fn begin_session(&mut self) {
        self.bridge.sessions.sweep();
        let (is_new, conversation) = (self.message.starts_afresh(), &self.agent.conversation);
        self.advance(|session| {
            if is_new {
                session.state.is_whole = true;
                session.state.todos = conversation.todos.is_ok().then(Vec::new);
            }
            session.begin();
        })
        .await;
        self.offer_variables().await;
        self.settle(BRIEFLY).await;
        // Otherwise the first prompt is the time for this, as it is in OpenCode.
        if !conversation.context_at.contains(&Moment::Prompt) {
            self.transform().await;
        }
    }

    /// No agent lets a hook add to the summary, so the text follows it.
    pub(in crate::agents) async fn compaction(&mut self) {
        let mut texts = Vec::new();
        if self.bridge.host.listens(HookKind::SessionCompacting) {
            let mut hook = SessionCompacting::new(self.message.own_session());
            let hearing = self.hear(&mut hook).await;
            if self.has_passed(&hearing.verdict, HookKind::SessionCompacting) {
                texts.extend(hook.context().map(str::to_owned));
            }
            let has_prompt = hook.prompt().is_some();
            hearing.close(&mut hook, !has_prompt);
            if has_prompt {
                self.log_once(format_args!(
                    "a plugin's prompt for the summary had no effect: {} writes its own",
                    self.agent.title
                ));
            }
        }
        self.advance(Session::compact).await;
        self.offer(HookKind::SessionCompacting.name(), &texts);
        self.offer_variables().await;
        self.settle(AFTER_COMPACTION).await;
        self.transform().await;
        self.repeat_notes().await;
    }

    /// Whichever message of a subagent comes first begins its session.
    pub(super) async fn begin_subagent(&mut self, parent: &str) {
        let kind = self.message.fields.agent_type.as_str();
        let kind = kind.filter(|it| !it.is_empty());
        let task = self.bridge.sessions.find(parent, |it| it.claim_task(kind));
        let task = task.flatten().unwrap_or_default();
        let conversation = &self.agent.conversation;
        let is_prompt_due = conversation.subagents == Ok(Subagents::WithOwnPrompt);
        let prompt = task["prompt"].as_str().filter(|_| !is_prompt_due);
        self.advance(|session| {
            let kind = kind.unwrap_or("general");
            let purpose = task["description"].as_str().unwrap_or("Task");
            session.entitle(&format!("{purpose} (@{kind} subagent)"));
            session.state.parent = Some(parent.to_owned());
            session.state.agent = Some(kind.to_owned());
            session.state.is_whole = is_prompt_due || prompt.is_some();
            session.state.todos = conversation.todos.is_ok().then(Vec::new);
            session.begin();
        })
        .await;
        if let Some(prompt) = prompt {
            self.hear_task(prompt).await;
        }
        if !is_prompt_due {
            self.advance(Session::ask_model).await;
            self.transform().await;
        }
    }

    /// Settings from before subagents' events were registered tell of the end only in the result.
    pub(in crate::agents) async fn end_subagent_of(&self, response: &Value) {
        let id = response["agentId"].as_str();
        let Some(id) = id.filter(|_| response["status"] == "completed") else {
            return;
        };
        self.advance_other(id, |child| {
            if child.state.is_busy {
                child.end_turn(None);
                child.announce_idle();
            }
        })
        .await;
        self.bridge.sessions.save(id, &self.bridge.host);
    }

    pub(in crate::agents) async fn end_session(&mut self) {
        let (sessions, id) = (&self.bridge.sessions, self.message.own_session());
        let is_child = |it: &Session| it.state.parent.as_deref() == Some(id);
        let mut ending = sessions.each(|it| is_child(it).then(|| it.state.id.clone()));
        ending.push(id.to_owned());
        for id in &ending {
            self.advance_other(id, Session::announce_end).await;
        }
        // Handlers may still read what is about to go.
        self.settle_all(&ending, BRIEFLY).await;
        for id in &ending {
            if sessions.find(id, |it| it.has_unsent_text()) == Some(true) {
                self.log_once("a session ended before the model had read all of plugins' text");
            }
            sessions.remove(id);
        }
        self.is_entered = false;
    }

    /// The agent shows that it waits for the user's permission, and says no more than that.
    pub(in crate::agents) async fn notification(&self) {
        let kind = self.message.fields.notification_type.as_str();
        if kind.is_none() || kind != self.agent.conversation.asking_notification {
            return;
        }
        self.advance(|session| {
            let (tool, input) = session.latest_call().unwrap_or_default();
            let patterns = ["command", "filePath", "url"].map(|key| input[key].as_str());
            let patterns = Vec::from_iter(patterns.into_iter().flatten());
            let permission = hookhost::permission_for(&tool);
            let request =
                json!({ "permission": permission, "patterns": patterns, "metadata": input });
            session.ask_permission(&tool, request);
        })
        .await;
    }
}
