//! The course of a session, with the events that OpenCode sends at each point.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::history::abridged;
use super::{Entry, Session, ids};

/// One request to the model, which is one message of the assistant.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) message: String,
    /// Whether the model has begun to answer.
    is_started: bool,
    pub(super) calls: usize,
    pub(super) has_result: bool,
}

impl Session {
    pub(crate) fn begin(&mut self) {
        // The project's id may take a run of git, which only a listener is worth.
        let mut info = match self.is_heard {
            true => self.info(),
            false => json!({ "id": self.state.id, "directory": self.place.directory }),
        };
        if let Some(parent) = &self.state.parent {
            info["parentID"] = parent.as_str().into();
        }
        self.announce_always("session.created", json!({ "info": info }));
    }

    pub(crate) fn announce_update(&mut self) {
        self.announce("session.updated", |it| json!({ "info": it.info() }));
    }

    /// A message of the user's that is not part of the session yet.
    pub(crate) fn draft(&self, parts: Vec<Value>) -> Entry {
        let id = ids::next("msg");
        let info = json!({
            "id": id,
            "role": "user",
            "sessionID": self.state.id,
            "time": { "created": ids::now() },
            "agent": self.agent(),
            "model": { "providerID": self.state.provider, "modelID": self.model_id() },
        });
        let parts = self.parts_of(&id, parts);
        Entry { info, parts }
    }

    /// Makes a draft part of the session.
    pub(crate) fn accept(&mut self, Entry { info, parts }: Entry) {
        let id = info["id"].as_str().unwrap_or_default().to_owned();
        self.put_info(info);
        for part in self.parts_of(&id, parts) {
            self.put_part(&part);
        }
        self.state.prompt = Some(id);
    }

    /// The user has spoken, so what plugins wanted of the last turn is over.
    pub(crate) fn begin_turn(&mut self) {
        self.end_step("unknown", None);
        self.state.continuations = 0;
        self.state.replied = 0;
        self.state.aborted_by = None;
    }

    /// The agent asks the model, unless it is doing so already. Gives the id of the reply.
    pub(crate) fn ask_model(&mut self) -> String {
        if let Some(step) = &self.state.step {
            return step.message.clone();
        }
        self.set_status(true);
        let info = self.new_reply();
        let message = info["id"].as_str().unwrap_or_default().to_owned();
        self.put_info(info);
        self.state.step = Some(Step {
            message: message.clone(),
            is_started: false,
            calls: 0,
            has_result: false,
        });
        message
    }

    /// OpenCode's message of the assistant. Hooks are told nothing of tokens or cost.
    pub(super) fn new_reply(&self) -> Value {
        let root = self.place.project.worktree().to_string_lossy();
        json!({
            "id": ids::next("msg"),
            "parentID": self.state.prompt.as_deref().unwrap_or_default(),
            "role": "assistant",
            "sessionID": self.state.id,
            "mode": self.agent(),
            "agent": self.agent(),
            "path": { "cwd": self.place.directory, "root": root },
            "cost": 0,
            "tokens": no_tokens(),
            "modelID": self.model_id(),
            "providerID": self.state.provider,
            "time": { "created": ids::now() },
        })
    }

    /// A new part of what the model answers.
    pub(super) fn answer_with(&mut self, part: Value) -> Value {
        let message = self.ask_model();
        if let Some(step) = self.state.step.as_mut().filter(|it| !it.is_started) {
            step.is_started = true;
            self.put_part(&self.part_of(&message, json!({ "type": "step-start" })));
        }
        let part = self.part_of(&message, part);
        self.put_part(&part);
        part
    }

    /// The model begins its closing text. Gives the part for [`end_text`](Self::end_text).
    pub(crate) fn begin_text(&mut self) -> Value {
        if self.state.step.as_ref().is_some_and(|step| step.calls > 0) {
            self.end_step("tool-calls", None);
        }
        self.answer_with(json!({ "type": "text", "text": "", "time": { "start": ids::now() } }))
    }

    pub(crate) fn end_text(&mut self, mut part: Value, text: &str) {
        self.announce("message.part.delta", |_| {
            json!({
                "messageID": part["messageID"],
                "partID": part["id"],
                "field": "text",
                "delta": text,
            })
        });
        part["text"] = text.into();
        part["time"]["end"] = ids::now().into();
        self.put_part(&part);
    }

    pub(super) fn end_step(&mut self, reason: &str, error: Option<&Value>) {
        let Some(step) = self.state.step.take() else {
            return;
        };
        if step.is_started {
            let finish = json!({ "type": "step-finish", "reason": reason, "cost": 0, "tokens": no_tokens() });
            self.put_part(&self.part_of(&step.message, finish));
        }
        let Some(mut info) = self.history.info(&step.message).cloned() else {
            return;
        };
        info["modelID"] = self.model_id().into();
        match error {
            Some(error) => info["error"] = abridged(error),
            None => info["finish"] = reason.into(),
        }
        self.put_info(info.clone());
        info["time"]["completed"] = ids::now().into();
        self.put_info(info);
    }

    /// The agent stops working, because it is done or because of an `error` in OpenCode's form.
    pub(crate) fn end_turn(&mut self, error: Option<&Value>) {
        self.give_up_on_tools();
        if let Some(error) = error {
            self.announce_always("session.error", json!({ "error": error }));
        }
        self.end_step("stop", error);
        self.state.aborted_by = None;
        self.were_open_todos_read = false;
        self.set_status(false);
    }

    pub(crate) fn announce_idle(&mut self) {
        self.announce_always("session.idle", json!({}));
    }

    /// The model now has only a summary of all that came before.
    pub(crate) fn compact(&mut self) {
        self.end_step("unknown", None);
        self.state.outbox.forget();
        self.accept(self.draft(vec![
            json!({ "type": "compaction", "auto": self.state.is_busy }),
        ]));
        self.announce_always("session.compacted", json!({}));
    }

    pub(crate) fn set_todos(&mut self, todos: Vec<Value>) {
        self.announce("todo.updated", |_| json!({ "todos": todos }));
        self.state.todos = abridged(&todos.into()).as_array().cloned();
    }

    pub(crate) fn announce_end(&mut self) {
        self.announce("session.deleted", |it| json!({ "info": it.info() }));
    }

    fn set_status(&mut self, is_busy: bool) {
        self.state.is_busy = is_busy;
        let status = if is_busy { "busy" } else { "idle" };
        self.announce(
            "session.status",
            |_| json!({ "status": { "type": status } }),
        );
    }

    fn parts_of(&self, message: &str, parts: Vec<Value>) -> Vec<Value> {
        let parts = parts.into_iter().filter(Value::is_object);
        parts.map(|part| self.part_of(message, part)).collect()
    }
}

pub(super) fn no_tokens() -> Value {
    json!({ "input": 0, "output": 0, "reasoning": 0, "cache": { "read": 0, "write": 0 } })
}
