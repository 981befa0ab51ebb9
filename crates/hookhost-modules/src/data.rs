//! Files that hold data: JSON (with comments or without), TOML and YAML.

use std::path::Path;

use serde_json::Value;

use crate::ModuleError;
use crate::compile::on_parser_thread;
use crate::structured::Data;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Json,
    Toml,
    Yaml,
}

pub(crate) fn parse(format: Format, path: &Path, text: &str) -> Result<Value, ModuleError> {
    if format == Format::Json
        && let Ok(plain) = serde_json::from_str(text)
    {
        return Ok(plain);
    }
    let syntax_error = |message: String, offset: usize| {
        let line = 1 + text
            .bytes()
            .take(offset)
            .filter(|&byte| byte == b'\n')
            .count();
        ModuleError::Syntax {
            message,
            place: format!("{}:{line}", path.display()),
        }
    };
    on_parser_thread(path, text, 0, || {
        let data = match format {
            Format::Json => {
                let options = jsonc_parser::ParseOptions {
                    allow_missing_commas: false,
                    ..Default::default()
                };
                return jsonc_parser::parse_to_serde_value(text, &options)
                    .map_err(|error| syntax_error(error.kind().to_string(), error.range().start));
            }
            Format::Toml => text
                .parse()
                .map(|table| Data::from(toml::Value::Table(table)))
                .map_err(|error| {
                    syntax_error(
                        error.message().to_owned(),
                        error.span().unwrap_or_default().start,
                    )
                })?,
            Format::Yaml => serde_yaml_ng::from_str(text).map_err(|error| {
                syntax_error(
                    error.to_string(),
                    error.location().map_or(0, |at| at.index()),
                )
            })?,
        };
        serde_json::to_value(data).map_err(|error| syntax_error(error.to_string(), 0))
    })
}
