//! The parsers behind `Bun.JSONC`, `Bun.TOML` and `Bun.YAML`.

use std::fmt::Display;

use deno_core::op2;
use deno_error::JsErrorBox;
use hookhost_modules::Data;
use serde::Deserialize;

fn syntax_error(format: &str, cause: impl Display) -> JsErrorBox {
    JsErrorBox::new("SyntaxError", format!("{format} Parse error: {cause}"))
}

#[op2]
#[string]
pub(crate) fn op_bun_jsonc_to_json(#[string] text: &str) -> Result<String, JsErrorBox> {
    jsonc_parser::parse_to_serde_value(text, &Default::default())
        .map(|value: serde_json::Value| value.to_string())
        .map_err(|cause| syntax_error("JSONC", cause))
}

#[op2]
#[serde]
pub(crate) fn op_bun_parse_toml(#[string] text: &str) -> Result<Data, JsErrorBox> {
    let table = text.parse().map_err(|cause| syntax_error("TOML", cause))?;
    Ok(Data::from(toml::Value::Table(table)))
}

#[op2]
#[string]
pub(crate) fn op_bun_stringify_toml(#[string] json: &str) -> Result<String, JsErrorBox> {
    let table: toml::Table = serde_json::from_str(json)
        .map_err(|cause| JsErrorBox::type_error(format!("TOML cannot hold this value: {cause}")))?;
    Ok(table.to_string())
}

/// Returns every document in `text`.
#[op2]
#[serde]
pub(crate) fn op_bun_parse_yaml(#[string] text: &str) -> Result<Vec<Data>, JsErrorBox> {
    serde_yaml_ng::Deserializer::from_str(text)
        .map(|document| Data::deserialize(document).map_err(|cause| syntax_error("YAML", cause)))
        .collect()
}
