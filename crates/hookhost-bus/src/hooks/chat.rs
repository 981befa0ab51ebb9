//! Hooks around the conversation.

use serde_json::{Value, json};

use super::blank;

hook! {
    /// `chat.message`: the user has sent a message.
    ChatMessage
}

impl ChatMessage {
    /// A message with one text part.
    pub fn new(text: &str) -> Self {
        Self::with(
            [blank("sessionID")],
            [
                ("message", json!({ "role": "user" })),
                ("parts", json!([text_part(text)])),
            ],
        )
    }

    /// What the user wrote: the text parts that are not synthetic, a line break between them.
    pub fn text(&self) -> String {
        self.parts()
            .iter()
            .filter_map(written_text)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Puts `text` in place of all that [`text`](Self::text) reads. Other parts stay.
    pub fn set_text(&mut self, text: &str) {
        let parts = self.parts_mut();
        let mut replacement = Some(text);
        parts.retain_mut(|part| {
            written_text(part).is_none()
                || replacement
                    .take()
                    .map(|text| part["text"] = text.into())
                    .is_some()
        });
        parts.extend(replacement.map(text_part));
    }

    /// The message's own fields: id, agent, model.
    pub fn message(&self) -> &Value {
        self.0.output_field("message")
    }

    /// Its text, files and other parts.
    pub fn parts(&self) -> &[Value] {
        self.0.output_list("parts")
    }

    /// The parts, to change them.
    pub fn parts_mut(&mut self) -> &mut Vec<Value> {
        self.0.output_list_mut("parts")
    }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn written_text(part: &Value) -> Option<&str> {
    part["text"]
        .as_str()
        .filter(|_| part["type"] == "text" && part["synthetic"] != true)
}

hook! {
    /// `experimental.text.complete`: the model has finished a piece of text.
    TextComplete
}

impl TextComplete {
    /// A finished piece of text.
    pub fn new(text: &str) -> Self {
        Self::with(
            [blank("sessionID"), blank("messageID"), blank("partID")],
            [("text", text.into())],
        )
    }

    /// The text.
    pub fn text(&self) -> &str {
        self.0.output_text("text")
    }

    /// Replaces the text.
    pub fn set_text(&mut self, text: impl Into<String>) {
        *self.0.output_field_mut("text") = text.into().into();
    }
}

hook! {
    /// `command.execute.before`: the user has typed a slash command.
    CommandCall
}

impl CommandCall {
    /// The command `name`, with the text typed after it.
    pub fn new(name: &str, arguments: &str) -> Self {
        Self::with(
            [
                ("command", name.into()),
                blank("sessionID"),
                ("arguments", arguments.into()),
            ],
            [("parts", json!([]))],
        )
    }

    /// The command's name.
    pub fn name(&self) -> &str {
        self.0.input_text("command")
    }

    /// The text after it. After a dispatch, this is the text to use.
    pub fn arguments(&self) -> &str {
        self.0.input_text("arguments")
    }

    /// Rewrites the arguments: in the input, where later handlers read them, and as
    /// `output.arguments`, where a host that only sees JSON does.
    pub fn set_arguments(&mut self, arguments: &str) {
        self.0
            .input_mut()
            .insert("arguments".to_owned(), arguments.into());
        *self.0.output_field_mut("arguments") = arguments.into();
    }

    /// The message parts that the command expands to.
    pub fn parts(&self) -> &[Value] {
        self.0.output_list("parts")
    }

    /// The parts, to change them.
    pub fn parts_mut(&mut self) -> &mut Vec<Value> {
        self.0.output_list_mut("parts")
    }
}

hook! {
    /// `experimental.session.compacting`: a session is about to be summarised.
    SessionCompacting
}

impl SessionCompacting {
    /// The compaction of a session.
    pub fn new(session_id: &str) -> Self {
        Self::with([("sessionID", session_id.into())], [("context", json!([]))])
    }

    /// Text to append to the default prompt.
    pub fn context(&self) -> impl Iterator<Item = &str> {
        self.0
            .output_list("context")
            .iter()
            .filter_map(Value::as_str)
    }

    /// Appends to the context.
    pub fn push_context(&mut self, text: &str) {
        self.0.output_list_mut("context").push(text.into());
    }

    /// The prompt to use instead of the default one.
    pub fn prompt(&self) -> Option<&str> {
        self.0.output_field("prompt").as_str()
    }

    /// Replaces the default prompt.
    pub fn set_prompt(&mut self, prompt: &str) {
        *self.0.output_field_mut("prompt") = prompt.into();
    }
}

hook! {
    /// `experimental.compaction.autocontinue`: should the agent go on by itself after a summary?
    CompactionAutocontinue
}

impl CompactionAutocontinue {
    /// The question for a session. `overflow` says that a full context caused the compaction.
    pub fn new(session_id: &str, overflow: bool) -> Self {
        Self::with(
            [
                ("sessionID", session_id.into()),
                ("overflow", overflow.into()),
            ],
            [("enabled", true.into())],
        )
    }

    /// Whether to go on.
    pub fn enabled(&self) -> bool {
        self.0.output_field("enabled") != false
    }

    /// Changes the answer.
    pub fn set_enabled(&mut self, enabled: bool) {
        *self.0.output_field_mut("enabled") = enabled.into();
    }
}
