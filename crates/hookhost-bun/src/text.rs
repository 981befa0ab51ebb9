//! Versions, and the width and segments of text.

use deno_core::op2;
use deno_error::JsErrorBox;
use deno_semver::{Version, VersionReq};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

#[op2(fast)]
pub(crate) fn op_bun_string_width(#[string] text: &str, ambiguous_is_wide: bool) -> u32 {
    let width = if ambiguous_is_wide {
        text.width_cjk()
    } else {
        text.width()
    };
    u32::try_from(width).unwrap_or(u32::MAX)
}

/// The length of each grapheme, word or sentence, in UTF-16 units.
#[op2]
#[serde]
pub(crate) fn op_intl_segment_lengths(#[string] text: &str, #[string] unit: &str) -> Vec<usize> {
    let length = |segment: &str| segment.encode_utf16().count();
    match unit {
        "word" => text.split_word_bounds().map(length).collect(),
        "sentence" => text.split_sentence_bounds().map(length).collect(),
        _ => text.graphemes(true).map(length).collect(),
    }
}

#[op2(fast)]
pub(crate) fn op_bun_semver_satisfies(#[string] version: &str, #[string] range: &str) -> bool {
    match (
        Version::parse_from_npm(version),
        VersionReq::parse_from_npm(range),
    ) {
        // Matching against a tag panics.
        (Ok(version), Ok(range)) => range.tag().is_none() && range.matches(&version),
        _ => false,
    }
}

#[op2(fast)]
pub(crate) fn op_bun_semver_order(
    #[string] left: &str,
    #[string] right: &str,
) -> Result<i32, JsErrorBox> {
    let parse = |text| {
        Version::parse_from_npm(text)
            .map_err(|_| JsErrorBox::generic(format!("Invalid SemVer: {text}")))
    };
    Ok(parse(left)?.cmp(&parse(right)?) as i32)
}
