//! The `type` of a `Bun.file`.

use deno_core::op2;

/// Bun adds a character set to these.
const UTF_8: [&str; 5] = [
    "application/json",
    "text/css",
    "text/html",
    "text/javascript",
    "text/plain",
];

#[op2]
#[string]
pub(crate) fn op_bun_media_type(#[string] path: &str) -> String {
    let (_, extension) = path.rsplit_once('.').unwrap_or_default();
    let extension = extension.to_ascii_lowercase();
    let known = own_to_bun(&extension).or_else(|| mime_guess::from_ext(&extension).first_raw());
    match known.unwrap_or("application/octet-stream") {
        text if UTF_8.contains(&text) => format!("{text};charset=utf-8"),
        other => other.to_owned(),
    }
}

/// Where Bun's name is not the first that `mime_guess` has.
fn own_to_bun(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "bmp" => "image/x-ms-bmp",
        "cjs" | "cts" | "mjs" | "mts" | "ts" | "tsx" => "text/javascript",
        "map" => "application/json",
        "toml" => "application/toml",
        "wav" => "audio/x-wav",
        "woff" => "font/woff",
        "xml" => "application/xml",
        "yaml" | "yml" => "text/yaml",
        _ => return None,
    })
}
