//! Canned replies to `client` and `$`, and expecting their calls.

use serde_json::{Value, json};

use crate::project::{Project, Run, event, jsonl};

const NOTIFIER: &str = r#"export default async ({ client, $ }) => {
  const user = await $`whoami`.text()
  return {
    async "chat.params"(_, output) {
      const { data, error, response } = await client.session.get({ path: { id: "s" } })
      const branch = await $`git branch ${"--show-current"}`.nothrow().quiet()
      Object.assign(output, { user, title: data?.title, error, status: response.status })
      Object.assign(output, { branch: branch.text(), code: branch.exitCode })
    },
    event({ event }) {
      if (event.type === "quiet") return
      client.tui.showToast({ body: { message: "done", variant: "info" } })
      setTimeout(() => $`touch ${"a mark"}`.nothrow().then(() => {}), event.type === "late" ? 50 : 0)
    },
  }
}"#;

fn test(project: &Project, lines: &[Value]) -> Run {
    let project = project.plugin("notifier", NOTIFIER);
    project.pipe(&["test", "-", "--json"], jsonl(lines))
}

fn passed(run: &Run) -> Vec<bool> {
    let tests = run.json()["files"][0]["tests"].take();
    let tests = tests.as_array().unwrap().iter();
    tests.map(|it| it["passed"] == true).collect()
}

#[test]
fn replies_hold_from_the_load_on_and_a_lines_own_only_for_it() {
    let expecting =
        |output: Value| json!({ "hook": "chat.params", "expect": { "output": output } });
    let usual = json!({ "user": "me", "title": "Fix", "branch": "main\n", "code": 0 });
    let mut failing = expecting(json!({ "error": "gone", "status": 404, "code": 128 }));
    failing["replies"] = json!({
        "client": { "session.get": { "error": "gone", "status": 404 } },
        "$": { "git branch": { "stderr": "no repository", "exitCode": 128.0 } },
    });
    let lines = [
        json!({ "replies": {
            "client": { "session.get": { "data": { "title": "Fix" } } },
            "$": { "whoami": "me", "git": "other", "git branch": "main\n" },
        } }),
        expecting(usual.clone()),
        failing,
        expecting(usual),
        json!({ "replies": { "$": { "git branch": "next" } } }),
        expecting(json!({ "title": "Fix", "branch": "next" })),
    ];
    let project = Project::new();
    assert_eq!(passed(&test(&project, &lines).exits(0)), [true; 4]);

    project.write("s.jsonl", jsonl(&lines[..3]));
    let replayed = project.run(&["replay", "s.jsonl", "--json"]).json_lines();
    assert_eq!(replayed[0]["output"]["user"], "me");
    assert_eq!(replayed[1]["output"]["status"], 404);
}

#[test]
fn calls_can_be_expected_even_if_no_handler_awaits_them() {
    let toast = |body| json!({ "client": { "tui.showToast": { "body": body } } });
    let cases = [
        ("quiet", json!({ "client": {}, "$": [] }), true),
        (
            "quiet",
            json!({ "client": { "tui.showToast": null } }),
            true,
        ),
        ("quiet", json!({ "$": "touch" }), false),
        ("quiet", toast(json!({})), false),
        ("late", json!({ "$": "touch a mark" }), true),
        ("late", json!({ "$": ["touch", "touc"] }), false),
        ("idle", toast(json!({ "message": "done" })), true),
        ("idle", toast(json!({ "message": "other" })), false),
        ("idle", json!({ "client": {} }), false),
        (
            "idle",
            json!({ "client": { "tui.showToast": null } }),
            false,
        ),
    ];
    let mut lines = vec![json!({ "replies": { "$": { "": "" } } })];
    for (name, expect, _) in &cases {
        let mut line = event(name);
        line["expect"] = expect.clone();
        lines.push(line);
    }
    let project = Project::new();
    assert_eq!(passed(&test(&project, &lines)), cases.map(|it| it.2));
    assert!(!project.has("a mark"));
}

#[test]
fn commands_run_unless_there_are_replies_and_then_each_needs_one() {
    let project = Project::new();
    project.plugin(
        "marker",
        "export default ({ $ }) => ({ async event() { await $`touch mark`.nothrow() } })",
    );
    let mut line = event("a");
    line["expect"] = json!({ "$": "touch mark" });
    let session = jsonl(&[json!({ "replies": { "$": {} } }), line.clone()]);
    let run = project.pipe(&["test", "-"], session).exits(1);
    run.prints("has no reply to `touch mark`");
    assert!(!project.has("mark"));
    project.pipe(&["test", "-"], line.to_string()).exits(0);
    assert!(project.has("mark"));
}

#[test]
fn every_call_of_the_client_can_be_given_a_reply() {
    let project = Project::new();
    let caller = r#"const calls = (group, path) => Object.entries(group).flatMap(([key, member]) =>
      typeof member === "function" ? [[[...path, key].join("."), member]] : calls(member, [...path, key]))
    export default ({ client }) => ({
      async "chat.params"(input, output) {
        const all = calls(client, []).filter(([name]) => name !== "app.log")
        output.names = all.map(([name]) => name)
        if (!input.calls) return
        output.unanswered = []
        for (const [name, call] of all) {
          const { data, stream } = await call({ path: { id: "i", name: "n", messageID: "m", permissionID: "p" } })
          if ((stream ? (await stream.next()).value : data?.[0])?.canned !== true) output.unanswered.push(name)
        }
      },
    })"#;
    project.plugin("caller", caller);
    let answers = project.replay(&[json!({ "hook": "chat.params" })]);
    let names = answers[0]["output"]["names"].as_array().unwrap();
    let reply = |name: &Value| {
        (
            name.as_str().unwrap().to_owned(),
            json!({ "data": [{ "canned": true }] }),
        )
    };
    let replies = json!({ "client": Value::from_iter(names.iter().map(reply)) });
    let line = json!({ "hook": "chat.params", "input": { "calls": true }, "replies": replies });
    assert!(names.len() > 70);
    assert_eq!(
        project.replay(&[line])[0]["output"]["unanswered"],
        json!([])
    );
}
