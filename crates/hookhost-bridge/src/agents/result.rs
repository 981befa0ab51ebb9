//! A tool's result as text.

use serde_json::Value;

use super::call::Call;
use super::tools::Kind;
use super::{HookEvent, Moment};

/// The result in a message.
pub(super) struct Outcome<'a> {
    pub(super) event: HookEvent,
    pub(super) is_mcp: bool,
    pub(super) response: &'a Value,
    /// The pointer to the text. Without one, the text is the whole response as JSON.
    pub(super) field: Option<&'static str>,
    pub(super) text: String,
}

impl<'a> Outcome<'a> {
    pub(super) fn new(call: &Call<'a>) -> Self {
        let (event, fields) = (call.message.event, &call.message.fields);
        let response = match event.moment {
            Moment::ToolFailure => &fields.error,
            _ => &fields.tool_response,
        };
        let is_mcp = matches!(call.kind, Kind::Mcp | Kind::Custom);
        // In other tools' responses, `content` is an echo of the input.
        let content = (is_mcp || matches!(&*call.tool, "grep" | "task")).then_some("/content");
        let named = event.profile().results.text_fields.iter().copied();
        let mut fields = [""].into_iter().chain(named).chain(content);
        let found = fields.find_map(|field| Some((field, text_of(response.pointer(field)?)?)));
        let (field, mut text) = match found.filter(|_| !is_mcp || is_only_text(response)) {
            Some((field, text)) => (Some(field), text),
            None if response.is_null() => (Some(""), String::new()),
            None => (None, response.to_string()),
        };
        if let Some(stderr) = response["stderr"].as_str().filter(|it| !it.is_empty()) {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text += stderr;
        }
        Self {
            event,
            is_mcp,
            response,
            field,
            text,
        }
    }

    /// A result that is only text, to try a profile with.
    pub(super) fn of_text(event: HookEvent, response: &'a Value, is_mcp: bool) -> Self {
        Self {
            event,
            is_mcp,
            response,
            field: Some(""),
            text: response.as_str().unwrap_or_default().to_owned(),
        }
    }

    pub(super) fn failed(&self) -> bool {
        self.event.moment == Moment::ToolFailure || (self.event.profile().results.is_failure)(self)
    }

    /// The number on the first line that starts with `label`.
    pub(super) fn number_after(&self, label: &str) -> Option<i64> {
        let mut lines = self.text.lines();
        lines.find_map(|line| line.strip_prefix(label)?.parse().ok())
    }

    /// The file that an edit really went to, if the agent says.
    pub(super) fn edited_file(&self) -> Option<&str> {
        self.response["returnDisplay"]["filePath"].as_str()
    }

    /// The response with another text in it, in the tool's own shape.
    pub(super) fn response_with(&self, text: &str) -> Option<Value> {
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
            "returnDisplay" => true,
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
