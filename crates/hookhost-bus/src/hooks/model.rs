//! Hooks around a request to the model.

use serde_json::{Value, json};

use super::blank;
use super::tool::text_entries;

hook! {
    /// `chat.params`: the sampling parameters of a request.
    ChatParams
}

macro_rules! parameter {
    ($key:literal, $get:ident, $set:ident, $type:ty, $read:ident) => {
        #[doc = concat!("`output.", $key, "`, if it is set.")]
        pub fn $get(&self) -> Option<$type> {
            self.0.output_field($key).$read()
        }

        #[doc = concat!("Sets `output.", $key, "`.")]
        pub fn $set(&mut self, value: $type) {
            *self.0.output_field_mut($key) = value.into();
        }
    };
}

impl ChatParams {
    /// A request to `model`, which is in the shape of OpenCode's `Model`.
    pub fn new(model: Value) -> Self {
        Self::with(request(model), [("options", json!({}))])
    }

    /// The model that is asked.
    pub fn model(&self) -> &Value {
        self.0.input_field("model")
    }

    parameter!("temperature", temperature, set_temperature, f64, as_f64);
    parameter!("topP", top_p, set_top_p, f64, as_f64);
    parameter!("topK", top_k, set_top_k, u64, as_u64);
    parameter!(
        "maxOutputTokens",
        max_output_tokens,
        set_max_output_tokens,
        u64,
        as_u64
    );

    /// The provider's own options.
    pub fn options(&self) -> &Value {
        self.0.output_field("options")
    }

    /// Sets one of the provider's options.
    pub fn set_option(&mut self, name: &str, value: impl Into<Value>) {
        self.0.set_output_entry("options", name, value);
    }
}

hook! {
    /// `chat.headers`: extra HTTP headers of a request.
    ChatHeaders
}

impl ChatHeaders {
    /// A request to `model`, which is in the shape of OpenCode's `Model`.
    pub fn new(model: Value) -> Self {
        Self::with(request(model), [("headers", json!({}))])
    }

    /// The model that is asked.
    pub fn model(&self) -> &Value {
        self.0.input_field("model")
    }

    /// The headers to add.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        text_entries(&self.0, "headers")
    }

    /// Adds a header.
    pub fn set_header(&mut self, name: &str, value: &str) {
        self.0.set_output_entry("headers", name, value);
    }
}

fn request(model: Value) -> [(&'static str, Value); 5] {
    [
        blank("sessionID"),
        blank("agent"),
        ("model", model),
        ("provider", json!({})),
        ("message", json!({})),
    ]
}

hook! {
    /// `experimental.chat.messages.transform`: the history that the model is about to see.
    MessagesTransform
}

impl MessagesTransform {
    /// A history of `{info, parts}` objects.
    pub fn new(messages: Vec<Value>) -> Self {
        Self::with([], [("messages", messages.into())])
    }

    /// The history.
    pub fn messages(&self) -> &[Value] {
        self.0.output_list("messages")
    }

    /// The history, to change it.
    pub fn messages_mut(&mut self) -> &mut Vec<Value> {
        self.0.output_list_mut("messages")
    }
}

hook! {
    /// `experimental.chat.system.transform`: the system prompt of a request.
    SystemTransform
}

impl SystemTransform {
    /// The system prompt for `model`, in pieces.
    pub fn new(model: Value, system: Vec<String>) -> Self {
        Self::with([("model", model)], [("system", system.into())])
    }

    /// The model that is asked.
    pub fn model(&self) -> &Value {
        self.0.input_field("model")
    }

    /// The pieces of the prompt.
    pub fn system(&self) -> impl Iterator<Item = &str> {
        self.0
            .output_list("system")
            .iter()
            .filter_map(Value::as_str)
    }

    /// Appends a piece.
    pub fn push_system(&mut self, text: &str) {
        self.0.output_list_mut("system").push(text.into());
    }

    /// Replaces all pieces.
    pub fn set_system(&mut self, system: Vec<String>) {
        *self.0.output_field_mut("system") = system.into();
    }
}

hook! {
    /// `experimental.provider.small_model`: which model should do small jobs, such as titles?
    SmallModel
}

impl SmallModel {
    /// The question for `provider`, which is in the shape of OpenCode's `Provider`.
    pub fn new(provider: Value) -> Self {
        Self::with([("provider", provider)], [])
    }

    /// The provider to choose from.
    pub fn provider(&self) -> &Value {
        self.0.input_field("provider")
    }

    /// The choice, if a plugin made one.
    pub fn model(&self) -> Option<&Value> {
        Some(self.0.output_field("model")).filter(|model| !model.is_null())
    }

    /// Chooses a model.
    pub fn set_model(&mut self, model: Value) {
        *self.0.output_field_mut("model") = model;
    }
}
