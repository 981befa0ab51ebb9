//! Tool calls reach the right guard, and the verdict reaches the agent.

use hookhost::hooks::{FileEdit, ShellCommand, ToolCall};
use hookhost::{Plugin, Verdict};
use hookhost_bridge::Agent::{self, ClaudeCode, Codex, Gemini};
use serde_json::{Value, json};

use crate::fixture::{Fixture, Heard, specific};

const SHELLS: [(Agent, &str); 5] = [
    (ClaudeCode, "Bash"),
    (ClaudeCode, "PowerShell"),
    (ClaudeCode, "Monitor"),
    (Codex, "Bash"),
    (Gemini, "run_shell_command"),
];

fn denial(answer: &Value) -> Option<&str> {
    let specific = &answer["hookSpecificOutput"];
    match (&answer["decision"], &specific["permissionDecision"]) {
        (decision, _) if decision == "deny" => answer["reason"].as_str(),
        (_, decision) if decision == "deny" => specific["permissionDecisionReason"].as_str(),
        _ => None,
    }
}

fn rewritten(answer: &Value) -> &Value {
    let specific = &answer["hookSpecificOutput"];
    specific
        .get("updatedInput")
        .unwrap_or(&specific["tool_input"])
}

async fn listening(hear: fn(&ToolCall) -> Value) -> (Fixture, Heard) {
    let heard = Heard::default();
    let ears = heard.clone();
    let plugin = Plugin::new("ears").on(move |call: &mut ToolCall| ears.add(hear(call)));
    (Fixture::new(plugin).await, heard)
}

#[tokio::test]
async fn each_verdict_has_each_agents_form() {
    let guard = Plugin::new("guard").on(|shell: &mut ShellCommand| match shell.command() {
        "rm" => Verdict::deny("too risky"),
        "push" => Verdict::ask("really?"),
        _ => Verdict::allow(),
    });
    let fixture = Fixture::new(guard).await;
    for (agent, tool) in SHELLS {
        let run = async |command| {
            fixture
                .call(agent, tool, json!({ "command": command }))
                .await
        };
        let decision = |word, reason| {
            let fields = json!({ "permissionDecision": word, "permissionDecisionReason": reason });
            specific("PreToolUse", fields)
        };
        assert_eq!(run("ls").await, json!({}));
        assert_eq!(
            run("rm").await,
            match agent {
                Gemini => json!({ "decision": "deny", "reason": "too risky (guard)" }),
                _ => decision("deny", "too risky (guard)"),
            }
        );
        let asked = run("push").await;
        match agent {
            ClaudeCode => assert_eq!(asked, decision("ask", "really? (guard)")),
            _ => assert!(
                denial(&asked)
                    .unwrap()
                    .starts_with("really? (guard): this needs")
            ),
        }
    }
}

#[tokio::test]
async fn plugins_see_opencodes_names() {
    let (fixture, heard) = listening(|call| json!([call.tool(), call.args()])).await;
    let edit = json!({ "file_path": "/a", "old_string": "x", "new_string": "y", "new": 1 });
    let edited = json!({ "filePath": "/a", "oldString": "x", "newString": "y", "new": 1 });
    #[rustfmt::skip]
    let cases = [
        (ClaudeCode, "Edit", edit.clone(), "edit", edited.clone()),
        (Gemini, "replace", edit, "edit", edited),
        (ClaudeCode, "Read", json!({ "file_path": "/a", "limit": 2 }), "read", json!({ "filePath": "/a", "limit": 2 })),
        (ClaudeCode, "MultiEdit", json!({ "edits": [{ "old_string": "x" }] }), "multiedit", json!({ "edits": [{ "oldString": "x" }] })),
        (ClaudeCode, "Grep", json!({ "glob": "*.rs", "-i": true }), "grep", json!({ "include": "*.rs", "-i": true })),
        (ClaudeCode, "WebFetch", json!({ "url": "u" }), "webfetch", json!({ "url": "u" })),
        (ClaudeCode, "Monitor", json!({ "ws": {} }), "Monitor", json!({ "ws": {} })),
        (ClaudeCode, "mcp__git__log", json!({ "file_path": "a" }), "git_log", json!({ "file_path": "a" })),
        (Codex, "view_image", json!({ "path": "/a" }), "read", json!({ "filePath": "/a" })),
        (Codex, "apply_patch", json!({ "command": "p" }), "apply_patch", json!({ "patchText": "p" })),
        (Codex, "freeform", json!("text"), "freeform", json!("text")),
        (Gemini, "run_shell_command", json!({ "dir_path": "d" }), "bash", json!({ "workdir": "d" })),
        (Gemini, "list_directory", json!({ "dir_path": "d" }), "list", json!({ "path": "d" })),
        (Gemini, "mcp_git_log", json!({}), "git_log", json!({})),
    ];
    for (agent, tool, input, name, args) in cases {
        assert_eq!(fixture.call(agent, tool, input).await, json!({}), "{tool}");
        assert_eq!(heard.take(), json!([[name, args]]));
    }
}

#[tokio::test]
async fn every_edit_reaches_file_guards_with_paths_from_the_messages_folder() {
    let heard = Heard::default();
    let ears = heard.clone();
    let fixture = Fixture::new(
        Plugin::new("g").on(move |edit: &mut FileEdit| ears.add(edit.path().to_str())),
    )
    .await;
    let patch = "*** Begin Patch\r\n*** Update File: a b\r\n*** Move to: ../c\r\n*** End Patch";
    for (agent, tool, input, expected) in [
        (
            ClaudeCode,
            "Write",
            json!({ "file_path": "a" }),
            &["sub/a"][..],
        ),
        (ClaudeCode, "Edit", json!({ "file_path": "../a" }), &["a"]),
        (
            ClaudeCode,
            "MultiEdit",
            json!({ "file_path": "a", "edits": [{}] }),
            &["sub/a"],
        ),
        (
            ClaudeCode,
            "NotebookEdit",
            json!({ "notebook_path": "a" }),
            &["sub/a"],
        ),
        (
            ClaudeCode,
            "Write",
            json!({ "file_path": "a", "filePath": "decoy" }),
            &["sub/a", "decoy"],
        ),
        (
            Codex,
            "apply_patch",
            json!({ "command": patch }),
            &["sub/a b", "c"],
        ),
        (
            Gemini,
            "write_file",
            json!({ "file_path": "a" }),
            &["sub/a"],
        ),
        (
            Gemini,
            "replace",
            json!({ "file_path": "a", "old_string": "" }),
            &["sub/a"],
        ),
    ] {
        let event = if agent == Gemini {
            "BeforeTool"
        } else {
            "PreToolUse"
        };
        let message = json!({ "tool_name": tool, "tool_input": input, "cwd": fixture.path("sub") });
        assert_eq!(fixture.send(agent, event, message).await, json!({}));
        let expected = Value::from_iter(expected.iter().map(|name| fixture.path(name)));
        assert_eq!(heard.take(), expected, "{tool}");
    }
}

#[tokio::test]
async fn guards_see_each_file_that_gemini_may_make_of_a_path() {
    let (fixture, heard) = listening(|call| call.args()["filePath"].clone()).await;
    for name in ["gen/api.ts", "gen/deep/.env", "gen/skip.md"] {
        fixture.create(name);
    }
    let many = |include| json!({ "include": [include], "exclude": ["**/*.md"] });
    for (tool, input, expected) in [
        (
            "write_file",
            json!({ "file_path": "%252Eenv" }),
            &["%252Eenv", "%2Eenv", ".env"][..],
        ),
        ("write_file", json!({ "file_path": ".e\0nv" }), &[".env"]),
        ("read_file", json!({ "file_path": "@/a" }), &["@/a", "a"]),
        (
            "replace",
            json!({ "file_path": "api.ts", "old_string": "x" }),
            &["api.ts", "gen/api.ts"],
        ),
        (
            "read_many_files",
            many("gen"),
            &["gen/api.ts", "gen/deep/.env"],
        ),
        ("read_many_files", many("**/.E{nv,x}"), &["gen/deep/.env"]),
        ("read_many_files", many("gen/*"), &["gen/api.ts"]),
        ("read_many_files", many("gen/api.ts"), &["gen/api.ts"]),
        ("read_many_files", many("absent"), &["absent"]),
    ] {
        assert_eq!(fixture.call(Gemini, tool, input.clone()).await, json!({}));
        let expected = Value::from_iter(expected.iter().map(|name| fixture.path(name)));
        assert_eq!(heard.take(), expected, "{input}");
    }
    let unknowable = fixture
        .call(Gemini, "read_many_files", many("gen/!(a)"))
        .await;
    assert!(denial(&unknowable).unwrap().contains("cannot be told"));
}

#[tokio::test]
async fn each_url_in_a_gemini_prompt_is_judged_and_can_be_rewritten() {
    let guard = Plugin::new("g").on(|call: &mut ToolCall| match call.text_arg("url") {
        Some("https://bad.test/") => Verdict::deny("not there"),
        Some("http://a.test/") => {
            call.args_mut()["url"] = "https://a.test/".into();
            Verdict::none()
        }
        _ => Verdict::none(),
    });
    let fixture = Fixture::new(guard).await;
    let fetch = async |prompt| {
        fixture
            .call(Gemini, "web_fetch", json!({ "prompt": prompt }))
            .await
    };
    let answer = fetch("Compare https://ok.test\nwith HTTPS://BAD.test").await;
    assert_eq!(denial(&answer), Some("not there (g)"));
    let answer = fetch("See http://a.test and http://a.test/x").await;
    assert_eq!(
        *rewritten(&answer),
        json!({ "prompt": "See https://a.test/ and http://a.test/x" })
    );
}

#[tokio::test]
async fn a_rewrite_goes_back_whole_and_approves_nothing() {
    let plugin = Plugin::new("p").on(|shell: &mut ShellCommand| shell.set_command("ls -a"));
    let fixture = Fixture::new(plugin).await;
    let expected = json!({ "command": "ls -a", "dir_path": "d", "new": { "x": [1] } });
    for (agent, tool) in SHELLS {
        let input = json!({ "command": "ls", "dir_path": "d", "new": { "x": [1] } });
        assert_eq!(
            fixture.call(agent, tool, input).await,
            match agent {
                ClaudeCode => specific("PreToolUse", json!({ "updatedInput": expected })),
                Codex => specific(
                    "PreToolUse",
                    json!({ "permissionDecision": "allow", "updatedInput": expected })
                ),
                _ => specific("BeforeTool", json!({ "tool_input": expected })),
            }
        );
    }
}

#[tokio::test]
async fn a_rewrite_changes_only_what_the_plugin_changed() {
    let plugin = Plugin::new("p").on(|call: &mut ToolCall| {
        let tool = call.tool().to_owned();
        let args = call.args_mut();
        match &*tool {
            "edit" => {
                args["newString"] = "new".into();
                args.as_object_mut().unwrap().remove("replaceAll");
            }
            "read" => args["filePath"] = "other".into(),
            "apply_patch" => {
                let text = args["patchText"].as_str().unwrap();
                args["patchText"] = text.replace("+old", "+new\n*** Add File: b").into();
            }
            _ => *args = Value::Null,
        }
    });
    let fixture = Fixture::new(plugin).await;
    let run = async |agent, tool, input: Value| {
        let message = json!({ "tool_name": tool, "tool_input": input, "cwd": fixture.path("sub") });
        fixture.send(agent, "PreToolUse", message).await
    };
    let edit = json!({ "file_path": "a", "new_string": "old", "replace_all": true });
    let answer = run(ClaudeCode, "Edit", edit).await;
    assert_eq!(
        *rewritten(&answer),
        json!({ "file_path": "a", "new_string": "new" })
    );

    // Guards took the plugin's relative paths to start at the project.
    let answer = run(ClaudeCode, "Read", json!({ "file_path": "a" })).await;
    assert_eq!(
        *rewritten(&answer),
        json!({ "file_path": fixture.path("other") })
    );
    let answer = run(
        Codex,
        "apply_patch",
        json!({ "command": "*** Add File: a\n+old\n" }),
    )
    .await;
    let patch = format!(
        "*** Add File: a\n+new\n*** Add File: {}\n",
        fixture.path("b")
    );
    assert_eq!(*rewritten(&answer), json!({ "command": patch }));

    let answer = run(ClaudeCode, "Bash", json!({ "command": "ls" })).await;
    assert!(denial(&answer).unwrap().contains("no object"));
    let answer = fixture
        .call(Gemini, "read_many_files", json!({ "include": ["a"] }))
        .await;
    assert!(denial(&answer).unwrap().contains("one at a time"));
}
