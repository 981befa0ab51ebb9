//! The names under which tools are offered.

use hookhost::tools::ToolSpec;
use sha2::{Digest, Sha256};

const LONGEST: usize = 128;
/// What is kept of a name that has to change. Clients add a prefix, and models take 64 in all.
const STEM: usize = 32;

/// Each tool with a name that MCP allows and no other has. The name follows from the tool's own,
/// so that it stays as other tools come and go.
pub(super) fn offered(tools: Vec<ToolSpec>) -> Vec<(String, ToolSpec)> {
    let mut taken: Vec<_> = tools.iter().map(|tool| tool.name.clone()).collect();
    let name_of = |tool: ToolSpec| {
        let mut name = tool.name.clone();
        if !is_legal(&name) {
            while taken.contains(&name) {
                name = substitute(&name);
            }
            taken.push(name.clone());
        }
        (name, tool)
    };
    tools.into_iter().map(name_of).collect()
}

/// The plugin's name for the tool that an agent calls `spelled`. Agents put `_` for some characters.
pub(crate) fn own_name(tools: Vec<ToolSpec>, spelled: &str) -> Option<String> {
    let mut alike = offered(tools);
    alike.retain(|(name, _)| name.chars().map(plain).eq(spelled.chars().map(plain)));
    if alike.len() > 1 {
        alike.retain(|(name, _)| name == spelled);
    }
    alike.pop().map(|(_, tool)| tool.name)
}

fn plain(character: char) -> char {
    match character.is_ascii_alphanumeric() {
        true => character,
        false => '_',
    }
}

fn is_legal(name: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
    (1..=LONGEST).contains(&name.len()) && name.chars().all(is_allowed)
}

fn substitute(name: &str) -> String {
    let stem: String = name.chars().take(STEM).map(plain).collect();
    format!("{stem}_{:.8}", format!("{:x}", Sha256::digest(name)))
}
