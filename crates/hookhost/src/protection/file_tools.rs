//! What a tool other than the shell changes: the agent's own tools, and those of MCP servers, which
//! we know only by the words in their names.

use std::path::Path;

use hookhost_bus::script::touched_paths;
use hookhost_bus::{Settings, edits_files};
use serde_json::{Value, json};

use super::vault::{Protected, Vault};
use super::words::is_among;

const WRITING: &str = "write edit patch create replace insert append save copy";
/// These can act on a folder. `move` takes in `remove`.
const REMOVING: &str = "delete move rename";
/// The arguments that name files, besides those with `path` in their name.
const FILE_KEYS: &str = "file files filename target target_file destination dest dst to";
/// What these name is changed only by a tool that removes.
const SOURCE_KEYS: [&str; 3] = ["source", "src", "from"];

pub(super) fn changed(
    vault: &Vault,
    settings: &Settings,
    tool: &str,
    args: &Value,
) -> Option<Protected> {
    let tool = tool.to_ascii_lowercase();
    let is_named = |words: &str| words.split(' ').any(|it| tool.contains(it));
    // An agent's tool for deleting comes to us as `edit`.
    let removes = tool == "edit" || is_named(REMOVING);
    // Some editors also show files.
    let writes = edits_files(&tool) || is_named(WRITING) && args["command"] != "view";
    if !removes && !writes {
        return None;
    }
    let named = other_paths(args, removes).map(|path| match path.strip_prefix("~/") {
        Some(rest) => json!({ "path": vault.environment.home().join(rest).to_string_lossy() }),
        None => json!({ "path": path }),
    });
    let others = named.flat_map(|it| touched_paths(&it, settings));
    let mut paths = touched_paths(args, settings).into_iter().chain(others);
    paths.find_map(|path| match removes {
        true => vault.within(Path::new(&path)),
        false => vault.at(Path::new(&path)),
    })
}

fn other_paths(args: &Value, with_sources: bool) -> impl Iterator<Item = &str> {
    let is_of_files = move |key: &str| {
        let key = key.to_ascii_lowercase();
        match SOURCE_KEYS.iter().any(|it| key.starts_with(it)) {
            true => with_sources,
            false => key.contains("path") || is_among(&key, FILE_KEYS),
        }
    };
    let fields = args.as_object().into_iter().flatten();
    let values = fields.filter(move |(key, _)| is_of_files(key));
    let texts = values.flat_map(|(_, value)| match value {
        Value::Array(several) => several.as_slice(),
        one => std::slice::from_ref(one),
    });
    texts.filter_map(Value::as_str)
}
