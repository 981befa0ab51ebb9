//! Events, and hooks about the host itself.

use serde_json::{Value, json};

use crate::Object;

hook! {
    /// `event`: something has happened. Events are queued; handlers cannot change or block them.
    Event
}

impl Event {
    /// An event of one of OpenCode's types, such as `file.edited`.
    pub fn new(name: &str, properties: Value) -> Self {
        let event = super::object([("type", name.into()), ("properties", properties)]);
        Self::with([("event", event.into())], [])
    }

    /// `session.created`.
    pub fn session_created(id: &str) -> Self {
        Self::new(
            "session.created",
            json!({ "sessionID": id, "info": { "id": id } }),
        )
    }

    /// `session.idle`: the agent has finished its turn.
    pub fn session_idle(id: &str) -> Self {
        Self::new("session.idle", json!({ "sessionID": id }))
    }

    /// The event's `type`.
    pub fn name(&self) -> &str {
        self.0.input_field("event")["type"]
            .as_str()
            .unwrap_or_default()
    }

    /// The event's `properties`.
    pub fn properties(&self) -> &Value {
        &self.0.input_field("event")["properties"]
    }
}

hook! {
    /// `config`: the agent's configuration, which plugins may add to.
    Config
}

impl Config {
    /// The configuration as it was read.
    pub fn new(config: Object) -> Self {
        let mut hook = Self::with([], []);
        *hook.0.output_mut() = config;
        hook
    }

    /// The configuration.
    pub fn config(&self) -> &Object {
        self.0.output()
    }

    /// The configuration, to change it.
    pub fn config_mut(&mut self) -> &mut Object {
        self.0.output_mut()
    }
}

hook! {
    /// `dispose`: the plugin is about to be unloaded.
    Dispose
}

impl Default for Dispose {
    fn default() -> Self {
        Self::with([], [])
    }
}

hook! {
    /// `lsp.diagnostics`: a language server's findings, before the model sees them.
    LspDiagnostics
}

impl LspDiagnostics {
    /// The findings for one file, in the Language Server Protocol's shape.
    pub fn new(path: &str, diagnostics: Vec<Value>) -> Self {
        Self::with(
            [("path", path.into())],
            [("diagnostics", diagnostics.into())],
        )
    }

    /// The file.
    pub fn path(&self) -> &str {
        self.0.input_text("path")
    }

    /// The findings.
    pub fn diagnostics(&self) -> &[Value] {
        self.0.output_list("diagnostics")
    }

    /// The findings, to change them.
    pub fn diagnostics_mut(&mut self) -> &mut Vec<Value> {
        self.0.output_list_mut("diagnostics")
    }
}

hook! {
    /// `tui.interaction`: the user has done something in the interface.
    TuiInteraction
}

impl TuiInteraction {
    /// An interaction. The host chooses the kinds and their data.
    pub fn new(kind: &str, data: Value) -> Self {
        Self::with([("kind", kind.into())], [("payload", data)])
    }

    /// What the user did.
    pub fn kind(&self) -> &str {
        self.0.input_text("kind")
    }

    /// `output.payload`.
    pub fn data(&self) -> &Value {
        self.0.output_field("payload")
    }

    /// `output.payload`, to change it.
    pub fn data_mut(&mut self) -> &mut Value {
        self.0.output_field_mut("payload")
    }
}
