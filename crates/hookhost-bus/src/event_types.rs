//! OpenCode's event types, which authors mistake for hooks.

use crate::dispatch::hears_event;
use crate::{HookKind, HookPoint};

const TYPES: &str = "command.executed file.edited file.watcher.updated global.disposed \
    installation.update-available installation.updated lsp.client.diagnostics lsp.updated \
    mcp.browser.open.failed mcp.tools.changed message.part.delta message.part.removed \
    message.part.updated message.removed message.updated project.directories.updated \
    project.updated pty.created pty.deleted pty.exited pty.updated question.asked \
    question.rejected question.replied server.connected server.instance.disposed \
    session.compacted session.created session.deleted session.diff session.error session.idle \
    session.status session.updated todo.updated tui.command.execute tui.prompt.append \
    tui.session.select tui.toast.show vcs.branch.updated workspace.failed workspace.ready \
    workspace.status worktree.failed worktree.ready";

pub(crate) fn is_event_type(name: &str) -> bool {
    TYPES.split(' ').any(|known| known == name) || name.starts_with("session.next.")
}

/// The nested hook that hears this type of event, if there is one.
pub(crate) fn nested_listener(name: &str) -> Option<&'static HookPoint> {
    let mut points = HookPoint::NESTED.iter();
    points.find(|point| point.kinds().contains(&HookKind::Event) && hears_event(point, name))
}
