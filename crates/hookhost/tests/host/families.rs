//! Each of the ten families of nested hooks.

use hookhost::hooks::*;
use hookhost::{Decision, Host};
use serde_json::{Value, json};

use crate::project::{Project, bash, logs, read};

/// A plugin with these hooks, in which `see(...)` records its arguments for [`seen`].
async fn recording(hooks: &str) -> (Project, Host) {
    let source = format!(
        "const seen = []; const see = (...args) => void seen.push(args)
         export default () => ({{ {hooks}, tool: {{ seen: {{ execute: () => JSON.stringify(seen) }} }} }})"
    );
    let project = Project::with_plugin("p", &source);
    let host = project.host().await;
    (project, host)
}

async fn seen(host: &Host) -> Value {
    host.settle().await;
    read(host, "seen").await
}

#[tokio::test]
async fn session() {
    let (_project, host) = recording(
        "session: { onStart: s => see('start', s.id), onComplete: s => see('complete', s.id),
                    onError: s => see('error', s.id, s.error.name) }",
    )
    .await;
    host.emit(Event::session_created("s")).await;
    host.emit(Event::new("session.updated", json!({}))).await;
    host.emit(Event::new(
        "session.error",
        json!({ "sessionID": "s", "error": { "name": "Boom" } }),
    ))
    .await;
    host.emit(Event::session_idle("s")).await;
    assert_eq!(
        seen(&host).await,
        json!([["start", "s"], ["error", "s", "Boom"], ["complete", "s"]])
    );
}

#[tokio::test]
async fn message() {
    let (_project, host) = recording(
        "message: {
           onSend: (text, message) => text.includes('secret') ? { decision: 'deny', reason: message.role } : text + '!',
           onReceive: async text => text.toUpperCase(),
         }",
    )
    .await;
    let mut message = ChatMessage::new("deny");
    message
        .parts_mut()
        .push(json!({ "type": "file", "url": "file:///a" }));
    assert_eq!(host.dispatch(&mut message).await.decision, Decision::None);
    assert_eq!(
        json!(message.parts()),
        json!([{ "type": "text", "text": "deny!" }, { "type": "file", "url": "file:///a" }])
    );
    let verdict = host.dispatch(&mut ChatMessage::new("my secret")).await;
    assert_eq!(
        (verdict.decision, verdict.reason.as_deref()),
        (Decision::Deny, Some("user"))
    );

    let mut reply = TextComplete::new("done");
    assert!(!host.dispatch(&mut reply).await.is_deny());
    assert_eq!(reply.text(), "DONE");
}

#[tokio::test]
async fn tools() {
    let (_project, host) = recording(
        "tools: {
           onCall(tool, params) { params.limit = 5; return tool === 'task' ? 'ask' : tool === 'skill' ? { decision: 'block' } : setTimeout(() => {}) },
           onResult: (tool, result, params) => `${tool}:${params.limit}:${result}`,
         }",
    )
    .await;
    let mut call = ToolCall::new("grep", json!({ "pattern": "x" }));
    assert_eq!(host.dispatch(&mut call).await.decision, Decision::None);
    assert_eq!(call.args(), &json!({ "pattern": "x", "limit": 5 }));
    assert_eq!(
        host.dispatch(&mut ToolCall::new("task", json!({})))
            .await
            .decision,
        Decision::Ask
    );

    assert!(
        host.dispatch(&mut ToolCall::new("skill", json!({})))
            .await
            .is_deny()
    );

    let mut result = ToolResult::new(&call, "found");
    assert!(!host.dispatch(&mut result).await.is_deny());
    assert_eq!(result.output(), "grep:5:found");
}

#[tokio::test]
async fn file() {
    let (project, host) = recording(
        "file: {
           beforeEdit: async (path, params) => { see(path, Object.keys(params)); return path.endsWith('.env') ? 'deny' : 'allow' },
           afterEdit: see,
         }",
    )
    .await;
    let at = |name: &str| project.root.join(name);
    std::os::unix::fs::symlink(".env", at("innocent")).unwrap();
    let patch = "*** Begin Patch\n*** Update File: src/../a\n*** Move to: b\n*** End Patch";
    let moved = host
        .dispatch(&mut ToolCall::new(
            "apply_patch",
            json!({ "patchText": patch }),
        ))
        .await;
    assert_eq!(moved.decision, Decision::Allow);
    assert!(
        host.dispatch(&mut ToolCall::new(
            "write",
            json!({ "filePath": "innocent" })
        ))
        .await
        .is_deny()
    );
    assert!(
        !host
            .dispatch(&mut ToolCall::new("read", json!({ "filePath": ".env" })))
            .await
            .is_deny()
    );
    host.emit(Event::new("file.edited", json!({ "file": "/x" })))
        .await;
    let expected = json!([
        [at("a"), ["patchText"]],
        [at("b"), ["patchText"]],
        [at("innocent"), ["filePath"]],
        [at(".env"), ["filePath"]],
        ["/x"],
    ]);
    assert_eq!(seen(&host).await, expected);
}

#[tokio::test]
async fn shell() {
    let (_project, host) = recording(
        "shell: {
           beforeExecute: command => command === 'ls' ? { command: 'ls -l' } : command === 'rm' ? 'deny' : undefined,
           afterExecute: see,
         }",
    )
    .await;
    let mut call = ToolCall::bash("ls");
    assert_eq!(host.dispatch(&mut call).await.decision, Decision::None);
    assert_eq!(call.text_arg("command"), Some("ls -l"));
    let verdict = bash(&host, "rm").await;
    assert_eq!(
        (verdict.decision, verdict.by.as_deref()),
        (Decision::Deny, Some("p"))
    );

    for call in [call, ToolCall::new("read", json!({}))] {
        assert!(
            !host
                .dispatch(&mut ToolResult::new(&call, "total 0"))
                .await
                .is_deny()
        );
    }
    assert_eq!(seen(&host).await, json!([["ls -l", "total 0"]]));
}

#[tokio::test]
async fn permission() {
    let (project, host) = recording(
        "permission: {
           edit: path => path.endsWith('.env') ? 'deny' : 'allow',
           read: see, webfetch: see, task: see,
           bash: command => command.includes('push') ? { decision: 'ask', reason: 'publishes' } : 'allow',
         }",
    )
    .await;
    for (tool, args, expected) in [
        (
            "multiedit",
            json!({ "filePath": "a", "edits": [{ "filePath": ".env" }] }),
            Decision::Deny,
        ),
        ("edit", json!({ "filePath": "a" }), Decision::Allow),
        ("read", json!({ "filePath": "./a" }), Decision::None),
        (
            "webfetch",
            json!({ "url": "https://x.test" }),
            Decision::None,
        ),
        ("task", json!({ "prompt": "go" }), Decision::None),
        ("bash", json!({ "command": "git push" }), Decision::Ask),
    ] {
        assert_eq!(
            host.dispatch(&mut ToolCall::new(tool, args)).await.decision,
            expected,
            "{tool}"
        );
    }
    assert_eq!(
        seen(&host).await,
        json!([[project.root.join("a")], ["https://x.test"], [{ "prompt": "go" }]])
    );

    let mut secret = PermissionAsk::new("edit", &["a", ".env"]);
    assert!(host.dispatch(&mut secret).await.is_deny());
    assert_eq!(secret.status(), Decision::Deny);
    assert_eq!(
        host.dispatch(&mut PermissionAsk::new("bash", &["ls"]))
            .await
            .decision,
        Decision::Ask
    );
    let opted_in = project
        .builder()
        .allow_answers_prompts(true)
        .build()
        .await
        .unwrap();
    assert_eq!(
        opted_in
            .dispatch(&mut PermissionAsk::new("bash", &["ls"]))
            .await
            .decision,
        Decision::Allow
    );
}

#[tokio::test]
async fn command() {
    let (_project, host) = recording(
        "command: {
           beforeExecute: (name, args) => name === 'deploy' ? 'deny' : { arguments: `${args} --dry` },
           afterExecute: see,
         }",
    )
    .await;
    assert!(
        host.dispatch(&mut CommandCall::new("deploy", ""))
            .await
            .is_deny()
    );
    let mut call = CommandCall::new("review", "src");
    assert!(!host.dispatch(&mut call).await.is_deny());
    assert_eq!(call.arguments(), "src --dry");
    host.emit(Event::new(
        "command.executed",
        json!({ "name": "review", "arguments": "src" }),
    ))
    .await;
    assert_eq!(seen(&host).await, json!([["review", "src"]]));
}

#[tokio::test]
async fn lsp() {
    let (_project, host) =
        recording("lsp: { onDiagnostics: (path, all) => all.filter(d => d.severity === 1).map(d => ({ ...d, path })) }").await;
    let mut found = LspDiagnostics::new(
        "/a.rs",
        vec![json!({ "severity": 1 }), json!({ "severity": 4 })],
    );
    assert!(!host.dispatch(&mut found).await.is_deny());
    assert_eq!(
        found.diagnostics(),
        [json!({ "severity": 1, "path": "/a.rs" })]
    );
}

#[tokio::test]
async fn tui() {
    let (_project, host) = recording(
        "tui: { onInteraction(kind, payload) { see(kind); return { ...payload, seen: true } } }",
    )
    .await;
    let mut key = TuiInteraction::new("key", json!({ "name": "q" }));
    assert!(!host.dispatch(&mut key).await.is_deny());
    assert_eq!(key.data(), &json!({ "name": "q", "seen": true }));
    host.emit(Event::new("tui.toast.show", json!({}))).await;
    host.emit(Event::session_idle("s")).await;
    assert_eq!(seen(&host).await, json!([["key"], ["tui.toast.show"]]));
}

#[tokio::test]
async fn install() {
    let (_project, host) = recording("install: { onUpdate: see }").await;
    host.emit(Event::new(
        "installation.updated",
        json!({ "version": "2.0.0" }),
    ))
    .await;
    assert_eq!(
        seen(&host).await,
        json!([[{ "name": "opencode", "from": null, "to": "2.0.0" }]])
    );
}

#[tokio::test]
async fn a_failure_denies_in_a_guard_and_is_logged_elsewhere() {
    let project = Project::with_plugin(
        "clumsy",
        "export default () => ({
           shell: { beforeExecute(command: string) {
             if (command === 'throw') throw new Error('oops')
             return JSON.parse(command)
           } },
           tools: { onCall(tool) { if (tool === 'task') throw new Error('no tasks') } },
           message: { onReceive() { throw new Error('cannot read') } },
         })",
    );
    project.plugin(
        "later",
        "export default () => ({ message: { onReceive: text => text + '.' } })",
    );
    let host = project.host().await;
    let reason = bash(&host, "throw").await.reason.unwrap();
    assert!(
        reason.starts_with("clumsy: shell.beforeExecute failed: oops (at ")
            && reason.contains("clumsy.ts:3:"),
        "{reason}"
    );
    for no_verdict in [
        "true",
        "false",
        "0",
        r#""DENY""#,
        "{}",
        r#"{"decision":"maybe"}"#,
        r#"{"command":1}"#,
        "[]",
    ] {
        let verdict = bash(&host, no_verdict).await;
        assert!(
            verdict.is_deny() && verdict.reason.unwrap().contains("not a verdict"),
            "{no_verdict}"
        );
    }
    assert_eq!(
        host.dispatch(&mut ToolCall::new("task", json!({})))
            .await
            .reason
            .as_deref(),
        Some("no tasks")
    );

    let mut reply = TextComplete::new("done");
    assert!(!host.dispatch(&mut reply).await.is_deny());
    assert_eq!(reply.text(), "done.");
    assert!(logs("clumsy")[0].starts_with("ERROR message.onReceive failed: cannot read"));
    assert_eq!(host.plugins()[0].stats.errors, 11);
}
