//! What a file holds, going by an import's `type` attribute or else by its extension.

use std::path::Path;

use crate::data::Format;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    Script,
    Data(Format),
    Text,
    Wasm,
    Addon,
    /// Anything else, which is imported as its path.
    Asset,
}

impl FileKind {
    pub(crate) fn of(path: &Path) -> Self {
        match path.extension() {
            Some(extension) => extension
                .to_str()
                .and_then(Self::named)
                .unwrap_or(Self::Asset),
            None => Self::Script,
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Self::Script,
            "json" | "jsonc" | "json5" => Self::Data(Format::Json),
            "toml" => Self::Data(Format::Toml),
            "yaml" | "yml" => Self::Data(Format::Yaml),
            "txt" | "text" | "md" => Self::Text,
            "wasm" => Self::Wasm,
            "node" | "napi" => Self::Addon,
            "file" => Self::Asset,
            _ => return None,
        })
    }
}
