//! Editing JSON that people wrote, so that all else in it stays as it is.

use hookhost::discovery::JSONC;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use miette::{IntoDiagnostic, miette};

pub(super) const BOM: char = '\u{feff}';

pub(super) fn edit(
    text: &str,
    change: impl FnOnce(&CstObject) -> miette::Result<()>,
) -> miette::Result<String> {
    let json = text.trim_start_matches(BOM);
    let root = CstRootNode::parse(json, &JSONC).into_diagnostic()?;
    let settings = root.object_value_or_create();
    change(&settings.ok_or_else(|| miette!("it must hold an object"))?)?;
    Ok(format!("{}{root}", &text[..text.len() - json.len()]))
}

/// Of repeated keys, agents read the last.
pub(super) fn last(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    let is_named = |property: &CstObjectProp| name_of(property).is_some_and(|key| key == name);
    object.properties().into_iter().rfind(is_named)
}

pub(super) fn name_of(property: &CstObjectProp) -> Option<String> {
    property.name()?.decoded_value().ok()
}

pub(super) fn text_of(object: &CstObject, name: &str) -> Option<String> {
    last(object, name)?
        .value()?
        .as_string_lit()?
        .decoded_value()
        .ok()
}

pub(super) fn set(object: &CstObject, name: &str, value: CstInputValue) {
    match last(object, name) {
        Some(property) => property.set_value(value),
        None => drop(object.append(name, value)),
    }
}

pub(super) fn has_comment(node: &CstNode) -> bool {
    node.is_comment() || node.children().iter().any(has_comment)
}

pub(super) fn remove_if_bare(property: CstObjectProp) {
    let is_empty = |value: CstNode| value.children_exclude_trivia_and_tokens().is_empty();
    if property.value().is_some_and(is_empty) && !has_comment(&property.clone().into()) {
        property.remove();
    }
}
