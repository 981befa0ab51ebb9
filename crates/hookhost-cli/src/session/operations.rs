//! The names of `client`'s calls. A test compares them with what a plugin is handed.

use hookhost::Object;

use super::{Fault, keys};

const NAMES: &str = "\
    app.agents app.log auth.set command.list config.get config.providers config.update \
    event.subscribe file.list file.read file.status find.files find.symbols find.text \
    formatter.status global.event instance.dispose lsp.status mcp.add mcp.auth.authenticate \
    mcp.auth.callback mcp.auth.remove mcp.auth.start mcp.connect mcp.disconnect mcp.status \
    path.get postSessionIdPermissionsPermissionId project.current project.list provider.auth \
    provider.list provider.oauth.authorize provider.oauth.callback pty.connect pty.create pty.get \
    pty.list pty.remove pty.update session.abort session.children session.command session.create \
    session.delete session.diff session.fork session.get session.init session.list session.message \
    session.messages session.prompt session.promptAsync session.revert session.share session.shell \
    session.status session.summarize session.todo session.unrevert session.unshare session.update \
    tool.ids tool.list tui.appendPrompt tui.clearPrompt tui.control.next tui.control.response \
    tui.executeCommand tui.openHelp tui.openModels tui.openSessions tui.openThemes tui.publish \
    tui.showToast tui.submitPrompt vcs.get";

/// Second names of a call, each with the one that the host is told.
const ALIASES: [(&str, &str); 5] = [
    ("mcp.auth.set", "auth.set"),
    ("auth.remove", "mcp.auth.remove"),
    ("auth.start", "mcp.auth.start"),
    ("auth.callback", "mcp.auth.callback"),
    ("auth.authenticate", "mcp.auth.authenticate"),
];

/// `calls` with each key as the host is told it, or a fault if one is no call of `client`.
pub(super) fn by_name(calls: Object, owner: &str) -> Result<Object, Fault> {
    let told = |name: String| match ALIASES.iter().find(|(alias, _)| *alias == name) {
        Some((_, first)) => (*first).to_owned(),
        None => name,
    };
    let calls = calls.into_iter().map(|(name, it)| (told(name), it));
    let calls = calls.collect();
    keys::only(&Vec::from_iter(NAMES.split(' ')), &calls, owner)?;
    Ok(calls)
}
