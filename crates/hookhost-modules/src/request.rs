//! A static import, and the specifier by which the engine is told of it.

use std::collections::BTreeSet;

use deno_core::url::form_urlencoded;
use serde::{Deserialize, Serialize};

use crate::scanner;

const ENCODED: &str = "hookhost-import:";

/// All that one module takes from one specifier.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    /// The specifier as the engine sees it: see [`encode`].
    pub(crate) specifier: String,
    pub(crate) names: BTreeSet<String>,
    /// `import * as` or `export *`.
    pub(crate) whole: bool,
}

/// Folds the `type` attribute into the specifier, since the engine knows fewer types than Bun, and
/// disguises a specifier that the engine's scanner would misread.
pub(crate) fn encode(specifier: &str, attribute: Option<&str>) -> String {
    if attribute.is_none() && scanner::can_read(specifier) {
        return specifier.to_owned();
    }
    let pair = form_urlencoded::Serializer::new(String::new())
        .append_pair(specifier, attribute.unwrap_or_default())
        .finish();
    format!("{ENCODED}{pair}&")
}

/// The specifier as it was written, and its `type` attribute.
pub(crate) fn decode(specifier: &str) -> (String, Option<String>) {
    let pair = specifier
        .strip_prefix(ENCODED)
        .and_then(|pair| form_urlencoded::parse(pair.as_bytes()).next());
    match pair {
        Some((written, attribute)) => (
            written.into_owned(),
            (!attribute.is_empty()).then(|| attribute.into_owned()),
        ),
        None => (specifier.to_owned(), None),
    }
}
