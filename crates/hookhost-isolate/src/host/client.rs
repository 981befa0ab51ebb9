//! The `client` calls of a plugin without `change`: it may look, log and show a toast.

use std::path::{Component, Path};

use hookhost_context::Request;

use super::log::needs_change;
use crate::confinement::Lack;
use crate::wire::Setup;

/// These only read. A call that is not listed counts as one that acts for the user.
const READS: &str = "app.agents command.list event.subscribe file.list file.read file.status \
    find.files find.symbols find.text formatter.status global.event lsp.status mcp.status path.get \
    project.current project.list provider.auth session.children session.diff session.get \
    session.list session.message session.messages session.status session.todo tool.ids tool.list \
    vcs.get v2.model.default v2.permission.get v2.permission.list v2.reference.list \
    v2.session.context v2.session.instructions.entry.list v2.skill.list v2.vcs.base \
    v2.vcs.branch.list v2.vcs.diff v2.vcs.get v2.vcs.status v2.websearch.providers v2.worktree.list";
/// These read too, and their replies can hold keys.
const CONFIGS: &str = "config.get config.providers provider.list v2.integration.get \
    v2.integration.list v2.model.list v2.plugin.list v2.provider.get v2.provider.list";
const TELLS: [(&str, &str); 2] = [("app.log", "/log"), ("tui.showToast", "/tui/show-toast")];
/// Under these, even a `GET` acts: it joins a terminal, or takes a request away from the user's.
const ACTIVE: [&str; 2] = ["pty", "tui"];
/// Under these, the agent looks through the whole project.
const SEARCHING: [&str; 4] = ["file", "find", "fs", "vcs"];

fn is_among(names: &str, operation: &str) -> bool {
    names.split(' ').any(|it| it == operation)
}

/// Whether the reply may hold keys. The worker names the operation, so the route counts too.
pub(super) fn reads_config(request: &Request) -> bool {
    let is_config =
        |it: &str| ["config", "provider", "integration", "model", "plugin"].contains(&it);
    is_among(CONFIGS, &request.operation) || request.path.to_lowercase().split('/').any(is_config)
}

/// Why the call is not passed on, if it is not. One client goes by a call's name and another by its
/// route, so both must be harmless.
pub(super) fn refusal(request: &Request, setup: &Setup) -> Option<String> {
    let Request {
        operation,
        method,
        path,
        ..
    } = request;
    let is_harmless = match method.as_str() {
        "POST" => TELLS.contains(&(operation, path)),
        "GET" => {
            (operation.is_empty() || is_among(READS, operation) || is_among(CONFIGS, operation))
                && is_plain(path)
        }
        _ => false,
    };
    let call = match operation.as_str() {
        "" => format!("{method} {path}"),
        name => format!("client.{name}"),
    };
    if !is_harmless {
        return Some(needs_change(format_args!(
            "{call} was refused, since it acts for the user"
        )));
    }
    // The agent would read these with its own rights.
    let root = setup.git_root.as_ref().unwrap_or(&setup.directory);
    let words = format!("{operation}/{path}").to_lowercase();
    if words.split(['.', '/']).any(|it| SEARCHING.contains(&it)) && !setup.confinement.reads(root) {
        return Some(format!("{call} was refused: {}", Lack::Read(root.clone())));
    }
    let is_project = |it: &Path| it == setup.directory || Some(it) == setup.git_root.as_deref();
    let foreign = request.query.iter().find(|(name, value)| {
        let path = Path::new(value);
        match name.as_str() {
            "path" => {
                path.components().any(|it| it == Component::ParentDir)
                    || !setup.confinement.reads(&setup.directory.join(path))
            }
            name => name.contains("directory") && !is_project(path),
        }
    });
    foreign.map(|(name, value)| match name.as_str() {
        "path" => format!(
            "{call} was refused: {}",
            Lack::Read(setup.directory.join(value))
        ),
        _ => needs_change(format_args!(
            "{call} was refused, since it is about another project"
        )),
    })
}

/// Whether a server will take the path as it is written, and not for one that acts.
fn is_plain(path: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/_-{}".contains(it);
    // The SDK leaves `{id}` in a path for which it has none, and a URL escapes the braces.
    let path = path.replace("%7B", "{").replace("%7D", "}").to_lowercase();
    path.chars().all(is_plain) && !path.split('/').any(|it| ACTIVE.contains(&it))
}
