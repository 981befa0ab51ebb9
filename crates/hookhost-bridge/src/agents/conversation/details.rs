//! The title and metadata that OpenCode gives a result. Plugins that track activity read them.

use std::path::Path;
use std::time::Duration;

use hookhost::hooks::ToolResult;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use crate::agents::call::Call;
use crate::agents::result::Outcome;

/// After this a diff is still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(20);

pub(in crate::agents) fn describe(
    result: &mut ToolResult,
    call: &Call<'_>,
    outcome: &Outcome<'_>,
    project: &Path,
) {
    let args = &call.args;
    let file = outcome.edited_file().or(args["filePath"].as_str());
    let relative = |file: &str| {
        let path = Path::new(file);
        path.strip_prefix(project)
            .unwrap_or(path)
            .display()
            .to_string()
    };
    let named = ["command", "pattern", "url", "description"].map(|key| args[key].as_str());
    let named = named.into_iter().flatten().next().unwrap_or_default();
    result.set_title(file.map_or_else(|| named.to_owned(), relative));

    match (&*call.tool, file) {
        ("write", Some(file)) => {
            result.set_metadata("filepath", file);
            let response = outcome.response;
            let is_new = response["type"].as_str().map(|it| it == "create");
            if let Some(is_new) = is_new.or(response["returnDisplay"]["isNewFile"].as_bool()) {
                result.set_metadata("exists", !is_new);
            }
        }
        ("edit", Some(file)) => result.set_metadata("filediff", difference(file, args)),
        ("multiedit", Some(file)) => {
            let edits = args["edits"].as_array().into_iter().flatten();
            let each = edits.map(|edit| json!({ "filediff": difference(file, edit) }));
            result.set_metadata("results", Value::from_iter(each));
        }
        ("apply_patch", _) => {
            let each = |file: String| json!({ "relativePath": relative(&file), "filePath": file });
            result.set_metadata(
                "files",
                Value::from_iter(call.files().into_iter().map(each)),
            );
        }
        _ => {}
    }
}

/// Only numbers: a redactor cleans a result's text, and would miss a copy of it here.
fn difference(file: &str, edit: &Value) -> Value {
    let lines = |key: &str| Vec::from_iter(edit[key].as_str().unwrap_or_default().lines());
    let (old, new) = (lines("oldString"), lines("newString"));
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_slices(&old, &new);
    let count = |tag| diff.iter_all_changes().filter(|it| it.tag() == tag).count();
    json!({
        "file": file,
        "additions": count(ChangeTag::Insert),
        "deletions": count(ChangeTag::Delete),
    })
}
