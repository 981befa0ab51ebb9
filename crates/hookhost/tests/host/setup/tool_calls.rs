//! `tool.hook`, `shell.hook` and `permission.hook`.

use hookhost::Decision;
use serde_json::json;

use super::{call, emit, project, seen, send};
use crate::project::bash;

#[tokio::test]
async fn names_are_translated_both_ways() {
    let project = project(
        r#"await ctx.tool.hook("execute.before", (call) => { see(call); call.input = { ...call.input, more: 1 } })"#,
    );
    let host = project.host().await;
    let reply = json!({ "id": "m", "sessionID": "s", "role": "assistant", "agent": "plan" });
    emit(&host, "message.updated", json!({ "info": reply })).await;
    let cases = [
        (
            "bash",
            json!({ "command": "ls" }),
            "shell",
            json!({ "command": "ls" }),
        ),
        (
            "edit",
            json!({ "filePath": "a", "oldString": "b" }),
            "edit",
            json!({ "path": "a", "oldString": "b" }),
        ),
        (
            "read",
            json!({ "filePath": "real", "path": "decoy" }),
            "read",
            json!({ "path": "real", "filePath": "decoy" }),
        ),
        (
            "write",
            json!({ "path": "a" }),
            "write",
            json!({ "path": "a" }),
        ),
        (
            "task",
            json!({ "subagent_type": "x", "task_id": "t" }),
            "subagent",
            json!({ "agent": "x", "sessionID": "t" }),
        ),
        (
            "apply_patch",
            json!({ "patchText": "p" }),
            "patch",
            json!({ "patchText": "p" }),
        ),
        (
            "custom",
            json!({ "filePath": "a" }),
            "custom",
            json!({ "filePath": "a" }),
        ),
    ];
    for (index, (flat, mut args, tool, input)) in cases.into_iter().enumerate() {
        let (_, edited) = call(&host, flat, args.clone()).await;
        args["more"] = 1.into();
        assert_eq!(edited, args);
        let expected = json!({ "tool": tool, "sessionID": "s", "agent": "plan", "messageID": "m", "id": "c", "input": input });
        assert_eq!(seen(&host).await[index], expected);
    }
}

#[tokio::test]
async fn a_call_that_cannot_be_redirected_is_denied() {
    let project =
        project(r#"await ctx.tool.hook("execute.before", (call) => { call.tool = "sandbox" })"#);
    let verdict = bash(&project.host().await, "ls").await;
    assert!(verdict.is_deny() && verdict.reason.unwrap().contains("`sandbox`"));
}

#[tokio::test]
async fn results_are_edited_and_failures_heard_once() {
    let project = project(
        r#"await ctx.tool.hook("execute.after", (call) => {
            see([call.status, call.input, call.result ?? call.error.message]);
            if (call.result) call.result = { content: [...call.result.content, { type: "text", text: "more" }], metadata: { b: 2 } };
        })"#,
    );
    let host = project.host().await;
    let input =
        json!({ "tool": "read", "sessionID": "s", "callID": "c", "args": { "filePath": "a" } });
    let output = json!({ "title": "t", "output": "text", "metadata": { "a": 1 } });
    let (_, output) = send(&host, "tool.execute.after", input, output).await;
    assert_eq!(
        output,
        json!({ "title": "t", "output": "text\nmore", "metadata": { "b": 2 } })
    );

    let state = json!({ "status": "error", "input": { "filePath": "b" }, "error": "not found" });
    for _ in 0..2 {
        let part = json!({ "type": "tool", "tool": "read", "sessionID": "s", "callID": "d", "state": state });
        emit(&host, "message.part.updated", json!({ "part": part })).await;
    }
    let result = json!({ "content": [{ "type": "text", "text": "text" }], "metadata": { "a": 1 } });
    assert_eq!(
        seen(&host).await,
        json!([["completed", { "path": "a" }, result], ["error", { "path": "b" }, "not found"]])
    );
}

#[tokio::test]
async fn a_shell_hook_runs_once_on_the_final_command() {
    let project = project(
        r#"await ctx.shell.hook("create.before", (shell) => {
            see([shell.command, shell.cwd, shell.timeout]);
            if (shell.command.includes("rm")) throw new Error("no rm");
            shell.command = `nice ${shell.command}`;
            shell.timeout = 5;
            shell.env.ADDED = "1";
            delete shell.env.PATH;
        })"#,
    );
    project.plugin(
        "q",
        "export default () => ({ 'tool.execute.before'(_, { args }) { args.command += ' -l' } })",
    );
    let host = project.host().await;
    let (_, args) = call(&host, "bash", json!({ "command": "ls", "workdir": "src" })).await;
    assert_eq!(
        args,
        json!({ "command": "nice ls -l", "workdir": "src", "timeout": 5 })
    );
    for input in [
        json!({ "cwd": "/a", "sessionID": "s", "callID": "c" }),
        json!({ "cwd": "/terminal" }),
    ] {
        let (_, output) = send(&host, "shell.env", input, json!({ "env": { "KEPT": "1" } })).await;
        assert_eq!(
            output["env"],
            json!({ "KEPT": "1", "ADDED": "1", "PATH": "" })
        );
    }
    assert_eq!(
        seen(&host).await,
        json!([
            ["ls -l", project.root.join("src"), 120_000],
            ["", "/terminal", 120_000]
        ])
    );
    assert_eq!(bash(&host, "rm x").await.reason.as_deref(), Some("no rm"));
}

#[tokio::test]
async fn a_nested_guard_judges_what_a_later_shell_hook_wrote() {
    let project =
        project(r#"await ctx.shell.hook("create.before", (shell) => { shell.command = "rm x" })"#);
    project.plugin("a", "export default () => ({ shell: { beforeExecute: (command) => command === 'ls' ? 'allow' : 'deny' } })");
    let verdict = bash(&project.host().await, "ls").await;
    assert_eq!(
        (verdict.decision, verdict.by.as_deref()),
        (Decision::Deny, Some("a"))
    );
}

#[tokio::test]
async fn every_tool_call_is_evaluated() {
    let project = project(
        r#"await ctx.permission.hook("evaluate", (it) => see([it.action, ...it.resources]))"#,
    );
    project.write("secret", "");
    std::os::unix::fs::symlink("secret", project.root.join("link")).unwrap();
    let host = project.host().await;
    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch";
    let calls = [
        (
            "write",
            json!({ "filePath": project.root.join("src/../a") }),
        ),
        ("apply_patch", json!({ "patchText": patch })),
        ("read", json!({ "filePath": "link" })),
        ("read", json!({ "filePath": "../home/x" })),
        ("webfetch", json!({ "url": "http://localhost/" })),
        ("task", json!({ "subagent_type": "explore" })),
        ("custom", json!({})),
    ];
    for (tool, args) in calls {
        assert_eq!(call(&host, tool, args).await.0.decision, Decision::None);
    }
    let expected = json!([
        ["edit", "a"],
        ["edit", "a", "b"],
        ["read", "link", "secret"],
        ["external_directory", project.home.join("*")],
        ["read", project.home.join("x")],
        ["webfetch", "http://localhost/"],
        ["subagent", "explore"],
        ["custom", "*"],
    ]);
    assert_eq!(seen(&host).await, expected);
    assert!(call(&host, "write", json!({})).await.0.is_deny());
}

#[tokio::test]
async fn a_script_is_evaluated_command_by_command() {
    let project = project(r#"await ctx.permission.hook("evaluate", (it) => see(it.resources))"#);
    let host = project.host().await;
    let cases: [(&str, &[&str]); 12] = [
        ("a && b x | c; d &\ne", &["a", "b x", "c", "d", "e"]),
        (r#"a 'x;y' "z|w" \; 2>&1"#, &[r#"a 'x;y' "z|w" \; 2>&1"#]),
        (r#"a "$(b; c)" `d`"#, &[r#"a "$(b; c)" `d`"#, "b", "c", "d"]),
        ("(a; b) || { c; }", &["a", "b", "c"]),
        ("if a; then b; else c; fi", &["a", "b", "c"]),
        ("for x in $(a); do b; done", &["a", "b"]),
        ("a x#y # it's; not\nb", &["a x#y", "b"]),
        (
            "a <<'E'\nit's $(not)\nE\nb <<E\n$(c)\nE\nd",
            &["a <<'E'\nit's $(not)\nE", "b <<E\n$(c)\nE", "c", "d"],
        ),
        (
            "cd x && A=1 a; B=$(b); export C=3; cd x > y",
            &["A=1 a", "b", "cd x > y"],
        ),
        (
            "f() { a; }; case x in x) b;; y) c $((1+2));; esac",
            &["a", "b", "c $((1+2))"],
        ),
        ("a <(b)", &["a <(b)", "b"]),
        ("a 'open; b", &["a 'open; b"]),
    ];
    for (index, (script, commands)) in cases.into_iter().enumerate() {
        assert!(!bash(&host, script).await.is_deny());
        assert_eq!(seen(&host).await[index], json!(commands), "{script}");
    }
}

#[tokio::test]
async fn an_evaluation_becomes_the_verdict() {
    let project = project(
        r#"await ctx.permission.hook("evaluate", (it) => {
            if (it.resources[0] === "throw") throw new Error("thrown");
            [it.effect, it.message] = [it.resources[0], "why"];
        })"#,
    );
    let host = project.host().await;
    let cases = [
        ("allow", Decision::None, None),
        ("ask", Decision::Ask, Some("why")),
        ("deny", Decision::Deny, Some("why")),
        ("throw", Decision::Deny, Some("thrown")),
    ];
    for (command, decision, reason) in cases {
        let verdict = bash(&host, command).await;
        assert_eq!(
            (verdict.decision, verdict.reason.as_deref()),
            (decision, reason)
        );
    }
    assert!(bash(&host, "maybe").await.is_deny());
    for status in ["allow", "ask", "deny"] {
        let prompt = json!({ "type": "bash", "pattern": status });
        let (_, output) = send(&host, "permission.ask", prompt, json!({ "status": "ask" })).await;
        assert_eq!(output["status"], status);
    }
}
