//! A tool's attachments as MCP content.

use base64::prelude::{BASE64_STANDARD, Engine};
use data_url::{DataUrl, DataUrlError};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{ContentBlock, Resource, ResourceContents};
use serde_json::Value;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// A `data:` URL becomes content, since a client would not follow it. Any other stays a link.
pub(super) fn attachment(file: &Value) -> ContentBlock {
    let text = |key: &str| file[key].as_str().filter(|it| !it.is_empty());
    let name = text("filename").unwrap_or("attachment");
    let left_out = |why: &str| ContentBlock::text(format!("{name} is left out: {why}"));
    let Some(url) = text("url") else {
        return left_out("it has no `url`");
    };
    let data = match DataUrl::process(url) {
        Ok(data) => data,
        Err(DataUrlError::NotADataUrl) => {
            let mut link = Resource::new(url, name);
            link.mime_type = text("mime").map(str::to_owned);
            return ContentBlock::resource_link(link);
        }
        Err(DataUrlError::NoComma) => return left_out("its `data:` URL has no comma"),
    };
    let Ok((bytes, _)) = data.decode_to_vec() else {
        return left_out("its `data:` URL is not valid base64");
    };
    let declared = data.mime_type();
    let declared = format!("{}/{}", declared.type_, declared.subtype);
    let mime = text("mime").map_or(declared, str::to_ascii_lowercase);
    let encoded = || BASE64_STANDARD.encode(&bytes);
    let uri = format!("attachment:///{}", utf8_percent_encode(name, ESCAPED));
    let resource = match (mime.split('/').next(), str::from_utf8(&bytes)) {
        (Some("image"), _) => return ContentBlock::image(encoded(), mime),
        (Some("audio"), _) => return ContentBlock::audio(encoded(), mime),
        (Some("text"), Ok(text)) => ResourceContents::text(text, uri),
        _ => ResourceContents::blob(encoded(), uri),
    };
    ContentBlock::resource(resource.with_mime_type(mime))
}
