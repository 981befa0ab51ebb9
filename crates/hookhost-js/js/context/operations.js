// The calls of OpenCode's SDK.

/**
 * Each call's name, with its HTTP method and path. `SSE` is a `GET` that gives a stream of events.
 * Where two names share a route, the first is the one the host is told.
 * @type {Record<string, string>}
 */
export const OPERATIONS = {
  "global.event": "SSE /global/event",
  "project.list": "GET /project",
  "project.current": "GET /project/current",
  "pty.list": "GET /pty",
  "pty.create": "POST /pty",
  "pty.remove": "DELETE /pty/{id}",
  "pty.get": "GET /pty/{id}",
  "pty.update": "PUT /pty/{id}",
  "pty.connect": "GET /pty/{id}/connect",
  "config.get": "GET /config",
  "config.update": "PATCH /config",
  "config.providers": "GET /config/providers",
  "tool.ids": "GET /experimental/tool/ids",
  "tool.list": "GET /experimental/tool",
  "instance.dispose": "POST /instance/dispose",
  "path.get": "GET /path",
  "vcs.get": "GET /vcs",
  "session.list": "GET /session",
  "session.create": "POST /session",
  "session.status": "GET /session/status",
  "session.delete": "DELETE /session/{id}",
  "session.get": "GET /session/{id}",
  "session.update": "PATCH /session/{id}",
  "session.children": "GET /session/{id}/children",
  "session.todo": "GET /session/{id}/todo",
  "session.init": "POST /session/{id}/init",
  "session.fork": "POST /session/{id}/fork",
  "session.abort": "POST /session/{id}/abort",
  "session.unshare": "DELETE /session/{id}/share",
  "session.share": "POST /session/{id}/share",
  "session.diff": "GET /session/{id}/diff",
  "session.summarize": "POST /session/{id}/summarize",
  "session.messages": "GET /session/{id}/message",
  "session.prompt": "POST /session/{id}/message",
  "session.message": "GET /session/{id}/message/{messageID}",
  "session.promptAsync": "POST /session/{id}/prompt_async",
  "session.command": "POST /session/{id}/command",
  "session.shell": "POST /session/{id}/shell",
  "session.revert": "POST /session/{id}/revert",
  "session.unrevert": "POST /session/{id}/unrevert",
  "command.list": "GET /command",
  "provider.list": "GET /provider",
  "provider.auth": "GET /provider/auth",
  "provider.oauth.authorize": "POST /provider/{id}/oauth/authorize",
  "provider.oauth.callback": "POST /provider/{id}/oauth/callback",
  "find.text": "GET /find",
  "find.files": "GET /find/file",
  "find.symbols": "GET /find/symbol",
  "file.list": "GET /file",
  "file.read": "GET /file/content",
  "file.status": "GET /file/status",
  "app.log": "POST /log",
  "app.agents": "GET /agent",
  "mcp.status": "GET /mcp",
  "mcp.add": "POST /mcp",
  "mcp.connect": "POST /mcp/{name}/connect",
  "mcp.disconnect": "POST /mcp/{name}/disconnect",
  "mcp.auth.remove": "DELETE /mcp/{name}/auth",
  "mcp.auth.start": "POST /mcp/{name}/auth",
  "mcp.auth.callback": "POST /mcp/{name}/auth/callback",
  "mcp.auth.authenticate": "POST /mcp/{name}/auth/authenticate",
  "lsp.status": "GET /lsp",
  "formatter.status": "GET /formatter",
  "tui.appendPrompt": "POST /tui/append-prompt",
  "tui.openHelp": "POST /tui/open-help",
  "tui.openSessions": "POST /tui/open-sessions",
  "tui.openThemes": "POST /tui/open-themes",
  "tui.openModels": "POST /tui/open-models",
  "tui.submitPrompt": "POST /tui/submit-prompt",
  "tui.clearPrompt": "POST /tui/clear-prompt",
  "tui.executeCommand": "POST /tui/execute-command",
  "tui.showToast": "POST /tui/show-toast",
  "tui.publish": "POST /tui/publish",
  "tui.control.next": "GET /tui/control/next",
  "tui.control.response": "POST /tui/control/response",
  "auth.set": "PUT /auth/{id}",
  "event.subscribe": "SSE /event",
  "postSessionIdPermissionsPermissionId": "POST /session/{id}/permissions/{permissionID}",
  "mcp.auth.set": "PUT /auth/{id}",
  "auth.remove": "DELETE /mcp/{name}/auth",
  "auth.start": "POST /mcp/{name}/auth",
  "auth.callback": "POST /mcp/{name}/auth/callback",
  "auth.authenticate": "POST /mcp/{name}/auth/authenticate",
};

/**
 * The name of the call that a request makes, or "" if the SDK has none.
 * @param {string} method
 * @param {string} path
 */
export function operationOf(method, path) {
  const asked = `${method} ${path}`.split("/");
  const match = Object.entries(OPERATIONS).find(([, route]) => {
    const segments = route.replace("SSE", "GET").split("/");
    return segments.length === asked.length && segments.every((segment, at) => segment[0] === "{" || segment === asked[at]);
  });
  return match?.[0] ?? "";
}
