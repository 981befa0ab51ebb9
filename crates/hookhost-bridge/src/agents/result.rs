//! A tool's result as text, and a plugin's new text as an answer.

use serde_json::Value;

use super::{Agent, Answer, HookEvent, Message, Moment};

/// Where a tool's response keeps what the model reads.
const TEXT_FIELDS: [&str; 4] = ["/llmContent", "/stdout", "/file/content", "/result"];

/// The result in a message.
pub(super) struct Outcome<'a> {
    event: HookEvent,
    is_mcp: bool,
    response: &'a Value,
    /// The pointer to the text. Without one, the text is the whole response as JSON.
    field: Option<&'static str>,
    pub(super) text: String,
}

impl<'a> Outcome<'a> {
    pub(super) fn new(message: &'a Message) -> Self {
        let response = match message.event.moment {
            Moment::ToolFailure => &message.fields.error,
            _ => &message.fields.tool_response,
        };
        let is_mcp = message.tool_name().starts_with("mcp__");
        // In other tools' responses, `content` is an echo of the input.
        let content = (is_mcp || matches!(message.tool_name(), "Grep" | "Agent" | "Task"))
            .then_some("/content");
        let mut fields = [""].into_iter().chain(TEXT_FIELDS).chain(content);
        let found = fields.find_map(|field| Some((field, text_of(response.pointer(field)?)?)));
        let (field, mut text) = match found.filter(|_| !is_mcp || is_only_text(response)) {
            Some((field, text)) => (Some(field), text),
            None if response.is_null() => (Some(""), String::new()),
            None => (None, response.to_string()),
        };
        if let Some(stderr) = response["stderr"].as_str().filter(|it| !it.is_empty()) {
            text += if text.is_empty() || text.ends_with('\n') {
                ""
            } else {
                "\n"
            };
            text += stderr;
        }
        Self {
            event: message.event,
            is_mcp,
            response,
            field,
            text,
        }
    }

    /// A command's exit status, where the agent reveals it.
    pub(super) fn exit_status(&self) -> Option<i64> {
        let after = |label| {
            let mut lines = self.text.lines();
            lines.find_map(|line| line.strip_prefix(label)?.parse().ok())
        };
        match (self.event.agent, self.event.moment) {
            (Agent::ClaudeCode, Moment::ToolResult) => Some(0),
            (Agent::ClaudeCode, _) => after("Exit code "),
            (Agent::Gemini, _) if !self.failed() => after("Exit Code: ").or(Some(0)),
            _ => None,
        }
    }

    pub(super) fn failed(&self) -> bool {
        let status = self.text.strip_prefix("Exit code: ");
        self.event.moment == Moment::ToolFailure
            || self.response["error"].is_object()
            || (self.event.agent == Agent::Codex && status.is_some_and(|it| !it.starts_with('0')))
    }

    /// The file that an edit really went to, if the agent says.
    pub(super) fn edited_file(&self) -> Option<&str> {
        self.response["returnDisplay"]["filePath"].as_str()
    }

    /// The answer that has the model read `new`.
    pub(super) fn replace(&self, new: &str) -> Answer {
        let (event, answer) = (self.event, Answer::default());
        if let Some(added) = new.strip_prefix(&self.text).filter(|_| !self.is_in_place()) {
            return answer.with_context(event, added);
        }
        if event.agent != Agent::ClaudeCode {
            // These two let the reason for a block stand in for the result. It cannot be empty.
            let reason = if new.trim().is_empty() {
                "(no output)"
            } else {
                new
            };
            return event.block(reason.to_owned());
        }
        let key = if self.is_mcp {
            "updatedMCPToolOutput"
        } else {
            "updatedToolOutput"
        };
        match self
            .response_with(new)
            .filter(|_| event.moment == Moment::ToolResult)
        {
            Some(response) => answer.with_specific(event, key, response),
            None => answer.with_context(event, new).with_notice(
                "hookhost: a plugin rewrote a tool's result that Claude Code cannot replace, so \
                 the model sees both",
            ),
        }
    }

    /// The answer that keeps the result from the model.
    pub(super) fn withhold(&self, reason: String) -> Answer {
        match self.is_in_place() {
            true => self
                .replace(&reason)
                .with("decision", "block")
                .with("reason", reason),
            false => self.event.block(reason),
        }
    }

    /// Whether the agent takes the response back with another text in it.
    fn is_in_place(&self) -> bool {
        (self.event.agent, self.event.moment) == (Agent::ClaudeCode, Moment::ToolResult)
            && (self.field.is_some() || self.is_mcp)
    }

    /// Claude Code ignores a response that does not have the tool's own shape.
    fn response_with(&self, text: &str) -> Option<Value> {
        let Some(field) = self.field else {
            let blocks = || serde_json::json!([{ "type": "text", "text": text }]);
            return serde_json::from_str(text)
                .ok()
                .or_else(|| self.is_mcp.then(blocks));
        };
        let mut response = self.response.clone();
        match response.pointer_mut(field)? {
            Value::Array(blocks) => {
                blocks.retain(|block| block.get("text").is_none());
                blocks.insert(0, serde_json::json!({ "type": "text", "text": text }));
            }
            slot => *slot = text.into(),
        }
        if let Some(stderr) = response.get_mut("stderr") {
            *stderr = "".into();
        }
        Some(response)
    }
}

/// Whether an MCP result has no text outside its text blocks. If it has, plugins get all of it, as JSON.
fn is_only_text(response: &Value) -> bool {
    match response {
        Value::Array(blocks) => blocks.iter().all(|block| block.get("resource").is_none()),
        Value::Object(fields) => fields.iter().all(|(key, value)| match key.as_str() {
            "content" | "llmContent" => is_only_text(value),
            _ => value.is_null() || value.is_boolean(),
        }),
        _ => true,
    }
}

/// A string, or the text in a list of content blocks.
fn text_of(value: &Value) -> Option<String> {
    fn text(block: &Value) -> Option<&str> {
        block.as_str().or(block["text"].as_str())
    }
    let blocks = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts: Vec<_> = blocks.iter().filter_map(text).collect();
    (!value.is_object() && !texts.is_empty()).then(|| texts.join("\n"))
}
