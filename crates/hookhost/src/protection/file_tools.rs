//! What a tool other than the shell changes: the agent's own tools, and those of MCP servers, which
//! we know only by the words in their names.

use std::path::Path;

use hookhost_bus::Settings;
use hookhost_bus::script::touched_paths;
use serde_json::{Value, json};

use super::vault::{Protected, Vault};

const WRITING: [&str; 9] = [
    "write", "edit", "patch", "create", "replace", "insert", "append", "save", "copy",
];
/// These can act on a folder. `move` takes in `remove`.
const REMOVING: [&str; 3] = ["delete", "move", "rename"];
/// Besides those with `path` in them.
const FILE_KEYS: [&str; 12] = [
    "file",
    "files",
    "filename",
    "target",
    "target_file",
    "source",
    "src",
    "from",
    "destination",
    "dest",
    "dst",
    "to",
];

pub(super) fn changed(
    vault: &Vault,
    settings: &Settings,
    tool: &str,
    args: &Value,
) -> Option<Protected> {
    let tool = tool.to_ascii_lowercase();
    // An agent's tool for deleting comes to us as `edit`.
    let removes = tool == "edit" || REMOVING.iter().any(|it| tool.contains(it));
    if !removes && !WRITING.iter().any(|it| tool.contains(it)) {
        return None;
    }
    let named = other_paths(args).map(|path| match path.strip_prefix("~/") {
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

fn other_paths(args: &Value) -> impl Iterator<Item = &str> {
    let is_of_files = |key: &str| {
        let key = key.to_ascii_lowercase();
        key.contains("path") || FILE_KEYS.contains(&&*key)
    };
    let fields = args.as_object().into_iter().flatten();
    let values = fields.filter(move |(key, _)| is_of_files(key));
    let texts = values.flat_map(|(_, value)| match value {
        Value::Array(several) => several.as_slice(),
        one => std::slice::from_ref(one),
    });
    texts.filter_map(Value::as_str)
}
