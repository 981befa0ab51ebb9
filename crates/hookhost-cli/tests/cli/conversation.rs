//! What plugins hear of an agent's session, and what `client` tells them of it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::hook::{Hosted, event};
use crate::project::{GUARD, eventually};
use crate::senders::{call, notices, with};

pub(crate) const RECORDER: &str = r#"import { appendFileSync } from "node:fs"
export default () => ({
  event: async ({ event }) => appendFileSync("events", JSON.stringify(event) + "\n"),
})"#;

/// Evaluates a command that starts with `client.`, and denies it with the outcome for a reason.
pub(crate) const ASKER: &str = r#"export default ({ client }) => ({
  event() {},
  tools: { onResult: (_, text) => text.replace("hunter2", "[redacted]") },
  shell: { async beforeExecute(command) {
    if (!command.startsWith("client.")) return
    const { data, error } = await eval(command)
    return { decision: "deny", reason: `guard ${JSON.stringify({ data, error })}` }
  } },
})"#;

pub(crate) fn start(source: &str) -> Value {
    with(event("SessionStart"), json!({ "source": source }))
}

pub(crate) fn prompt(text: &str) -> Value {
    with(event("UserPromptSubmit"), json!({ "prompt": text }))
}

pub(crate) fn shell(event: &str, command: &str) -> Value {
    let response = json!({ "tool_response": { "stdout": format!("ran {command}") } });
    with(call(event, "Bash", json!({ "command": command })), response)
}

pub(crate) fn stop(reply: &str) -> Value {
    with(event("Stop"), json!({ "last_assistant_message": reply }))
}

impl Hosted {
    /// The answers of `hook claude-code`.
    pub(crate) fn play<const N: usize>(&self, messages: [Value; N]) -> [Value; N] {
        messages.map(|message| self.reply("claude-code", &message))
    }

    /// Every file of the stored sessions.
    pub(crate) fn stored(&self) -> Vec<PathBuf> {
        fn files(path: &Path) -> Vec<PathBuf> {
            match path.read_dir() {
                Ok(entries) => entries.flat_map(|it| files(&it.unwrap().path())).collect(),
                Err(_) => vec![path.to_owned()],
            }
        }
        let all = files(&self.home.join(".local/state/hookhost/hosts")).into_iter();
        all.filter(|it| it.iter().any(|name| name == "sessions"))
            .collect()
    }

    pub(crate) fn events(&self) -> Vec<Value> {
        self.run(&["stop"]).exits(0);
        let lines = self.read("events");
        lines
            .lines()
            .map(|it| serde_json::from_str(it).unwrap())
            .collect()
    }

    /// What a call of `client` gives, asked from a session of its own.
    pub(crate) fn client(&self, code: &str) -> Value {
        let message = with(
            shell("PreToolUse", &format!("client.{code}")),
            json!({ "session_id": "asker" }),
        );
        let answer = self.reply("claude-code", &message);
        let reason = crate::hook::denial(&answer).unwrap();
        serde_json::from_str(reason.strip_prefix("guard ").unwrap()).unwrap()
    }
}

fn kind(event: &Value) -> String {
    let it = &event["properties"];
    let (part, info) = (&it["part"], &it["info"]);
    let words = [
        &event["type"],
        &it["status"]["type"],
        &info["role"],
        &info["finish"],
        &part["type"],
        &part["state"]["status"],
    ];
    Vec::from_iter(words.into_iter().filter_map(Value::as_str)).join(" ")
}

#[test]
fn a_turn_has_the_events_of_opencode_in_their_order() {
    let project = Hosted::guarded(RECORDER);
    project.play([
        start("startup"),
        prompt("build it"),
        shell("PreToolUse", "make"),
        shell("PermissionRequest", "make"),
        shell("PostToolUse", "make"),
        stop("Built."),
        event("SessionEnd"),
    ]);
    let events = project.events();
    let mut kinds = Vec::from_iter(events.iter().map(kind));
    kinds.dedup();
    assert_eq!(
        kinds,
        [
            "session.created",
            "session.updated",
            "message.updated user",
            "message.part.updated text",
            "session.updated",
            "session.status busy",
            "message.updated assistant",
            "message.part.updated step-start",
            "message.part.updated tool pending",
            "message.part.updated tool running",
            "permission.asked",
            "permission.replied",
            "message.part.updated tool completed",
            "message.part.updated step-finish",
            "message.updated assistant tool-calls",
            "session.status busy",
            "message.updated assistant",
            "message.part.updated step-start",
            "message.part.updated text",
            "message.part.delta",
            "message.part.updated text",
            "message.part.updated step-finish",
            "message.updated assistant stop",
            "session.status idle",
            "session.idle",
            "session.deleted",
        ]
    );
    assert!(events.is_sorted_by_key(|it| it["id"].as_str().unwrap()));
    assert!(events.iter().all(|it| it["properties"]["sessionID"] == "s"));
    let of = |wanted: &str| &events.iter().find(|it| kind(it) == wanted).unwrap()["properties"];
    let (user, reply) = (
        &of("message.updated user")["info"],
        &of("message.updated assistant")["info"],
    );
    assert!(user["time"]["created"].is_u64());
    assert_eq!(
        of("message.part.updated text")["part"]["messageID"],
        user["id"]
    );
    assert_eq!(reply["parentID"], user["id"]);
    let tool = &of("message.part.updated tool completed")["part"];
    assert_eq!(
        tool["id"],
        of("message.part.updated tool pending")["part"]["id"]
    );
    assert_eq!(
        (&tool["state"]["title"], &tool["state"]["output"]),
        (&json!("make"), &json!("ran make"))
    );
    assert_eq!(
        of("permission.asked")["tool"],
        json!({ "messageID": reply["id"], "callID": tool["callID"] })
    );
    assert_eq!(of("session.deleted")["info"]["title"], "build it");
    assert_eq!(project.stored(), [] as [PathBuf; 0]);
}

#[test]
fn a_subagent_is_a_child_session_with_or_without_its_own_events() {
    for has_events in [true, false] {
        let project = Hosted::guarded(RECORDER);
        let task =
            json!({ "description": "Look", "prompt": "Find it", "subagent_type": "Explore" });
        let inside = |message| {
            with(
                message,
                json!({ "agent_id": "kid", "agent_type": "Explore" }),
            )
        };
        let own = |name| {
            if has_events {
                inside(event(name))
            } else {
                event("Notification")
            }
        };
        let done = json!({ "tool_response": { "status": "completed", "agentId": "kid" } });
        project.play([
            start("startup"),
            prompt("go"),
            call("PreToolUse", "Agent", task.clone()),
            own("SubagentStart"),
            inside(shell("PreToolUse", "ls")),
            inside(shell("PostToolUse", "ls")),
            own("SubagentStop"),
            with(call("PostToolUse", "Agent", task), done),
            with(event("SubagentStop"), json!({ "agent_id": "summariser" })),
            event("SessionEnd"),
        ]);
        let events = project.events();
        let child = Vec::from_iter(
            events
                .iter()
                .filter(|it| it["properties"]["sessionID"] != "s"),
        );
        let info = &child[0]["properties"]["info"];
        assert_eq!(
            (&info["id"], &info["parentID"]),
            (&json!("kid"), &json!("s"))
        );
        assert_eq!(info["title"], "Look (@Explore subagent)");
        assert!(
            child
                .iter()
                .any(|it| it["properties"]["part"]["text"] == "Find it")
        );
        let kinds = child.iter().map(|it| kind(it));
        let milestones = [
            "session.created",
            "message.part.updated tool completed",
            "session.idle",
            "session.deleted",
        ];
        assert_eq!(
            Vec::from_iter(kinds.filter(|it| milestones.contains(&&**it))),
            milestones
        );
    }
}

#[test]
fn the_client_answers_from_the_session_across_a_restart() {
    let project = Hosted::guarded(ASKER);
    let created = json!({ "tool_response": { "task": { "id": "7" } } });
    let edit = json!({ "file_path": "a.txt", "old_string": "a\nb", "new_string": "a\nc\nd" });
    project.play([
        start("startup"),
        prompt("Fix the login\nIt is broken"),
        shell("PreToolUse", "cat"),
    ]);
    project.run(&["stop"]).exits(0);
    project.play([
        with(
            shell("PostToolUse", "cat"),
            json!({ "tool_response": { "stdout": "hunter2" } }),
        ),
        call("PostToolUse", "Edit", edit),
        with(
            call("PostToolUse", "TaskCreate", json!({ "subject": "Test" })),
            created,
        ),
        call(
            "PostToolUse",
            "TaskUpdate",
            json!({ "taskId": "7", "status": "in_progress" }),
        ),
        stop("Fixed."),
    ]);
    project.run(&["stop"]).exits(0);

    assert!(
        project.client("session.list()")["data"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["id"] == "s")
    );
    let ask = |call: &str| {
        project.client(&format!("session.{call}({{ path: {{ id: 's' }} }})"))["data"].take()
    };
    assert_eq!(ask("get")["title"], "Fix the login");
    assert_eq!(
        ask("todo"),
        json!([{ "id": "7", "content": "Test", "status": "in_progress", "priority": "medium" }])
    );
    let messages = ask("messages");
    let parts = messages
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["parts"].as_array().unwrap());
    let parts = Vec::from_iter(parts.filter(|it| it["type"] == "text" || it["type"] == "tool"));
    assert_eq!(parts.len(), 6, "{parts:?}");
    assert_eq!(parts[1]["state"]["output"], "[redacted]");
    let difference = &parts[2]["state"]["metadata"]["filediff"];
    assert_eq!(
        (&difference["additions"], &difference["deletions"]),
        (&json!(2), &json!(1))
    );
    assert_eq!(parts[5]["text"], "Fixed.");
    let latest = project.client("session.messages({ path: { id: 's' }, query: { limit: 1 } })");
    assert_eq!(latest["data"], json!([messages.as_array().unwrap().last()]));

    assert!(!project.stored().is_empty());
    for file in project.stored() {
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&file), mode(file.parent().unwrap())), (0o600, 0o700));
        assert!(!project.read(&file).contains("hunter2"));
    }
}

#[test]
fn what_is_unknown_is_an_error_and_is_logged_once() {
    let project = Hosted::guarded(ASKER);
    project.play([start("resume")]);
    for (code, name) in [
        (
            "session.messages({ path: { id: 's' } })",
            "AgentUnavailable",
        ),
        ("session.todo({ path: { id: 's' } })", "AgentUnavailable"),
        ("session.get({ path: { id: '../other' } })", "NotFoundError"),
        ("provider.list()", "AgentUnavailable"),
        ("session.create({})", "AgentUnavailable"),
        ("session.create({})", "AgentUnavailable"),
    ] {
        assert_eq!(project.client(code)["error"]["name"], name, "{code}");
    }
    let log = project.log();
    assert_eq!(
        log.matches("[guard] client.session.create had no effect: ")
            .count(),
        1,
        "{log}"
    );
}

#[test]
fn a_long_session_stays_bounded_and_a_torn_journal_opens() {
    let project = Hosted::guarded(ASKER);
    project.play([start("startup"), prompt("the prompt")]);
    let output = json!({ "tool_response": { "stdout": "é".repeat(100_000) } });
    for number in 0..60 {
        let command = format!("{number} {}", "x".repeat(40_000));
        project.play([with(shell("PostToolUse", &command), output.clone())]);
    }
    project.run(&["stop"]).exits(0);
    let [journal] = &project.stored()[..] else {
        panic!()
    };
    let text = project.read(journal);
    assert!(text.len() < 3_500_000, "{}", text.len());
    project.write(journal, text + r#"{"part":{"id":"#);

    let messages = project.client("session.messages({ path: { id: 's' } })")["data"].take();
    assert!(messages.to_string().len() < 1_100_000);
    assert_eq!(messages[0]["parts"][0]["text"], "the prompt");
    assert!(messages.to_string().contains("\"59 xxx"));
    assert!(project.log().contains("gave only some messages"));
}

#[test]
fn sessions_whose_end_was_never_told_are_deleted_after_a_week() {
    let project = Hosted::guarded(RECORDER);
    project.play([start("startup")]);
    let [journal] = &project.stored()[..] else {
        panic!()
    };
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(8 * 24 * 60 * 60);
    for path in [journal, journal.parent().unwrap()] {
        std::fs::File::open(path)
            .unwrap()
            .set_modified(long_ago)
            .unwrap();
    }
    project.play([with(start("startup"), json!({ "session_id": "next" }))]);
    assert!(!journal.exists());
}

#[test]
fn a_project_with_only_guards_stores_nothing() {
    let project = Hosted::guarded(GUARD);
    project.plugin(
        "screen",
        "export default () => ({ message: { onSend() {} }, tools: { onResult() {} } })",
    );
    let answers = project.play([
        start("startup"),
        prompt("hi"),
        shell("PreToolUse", "ls"),
        shell("PostToolUse", "ls"),
        stop("Done."),
    ]);
    assert!(answers.iter().all(|it| *it == json!({})), "{answers:?}");
    assert_eq!(project.stored(), [] as [PathBuf; 0]);
}

#[test]
fn toasts_reach_the_user_and_plugins_hear_the_reply() {
    let project = Hosted::guarded(
        r#"export default async ({ client }) => {
  const toast = (message, title) => client.tui.showToast({ body: { title, message, variant: "info" } })
  await toast("loaded\u001b[2J", "Hello")
  return { message: { async onReceive(text) { await toast(`heard ${text}`); return "other" } } }
}"#,
    );
    let [first, _, last] = project.play([start("startup"), prompt("hi"), stop("Done.")]);
    assert_eq!(notices(&first), r"guard: Hello: loaded\u{1b}[2J");
    assert!(notices(&last).contains("guard: heard Done."), "{last}");
    assert!(
        notices(&last).contains("change to a reply had no effect"),
        "{last}"
    );
}

#[test]
fn gemini_tells_of_its_question_in_a_notification() {
    let project = Hosted::guarded(RECORDER);
    let asks =
        json!({ "notification_type": "ToolPermission", "timestamp": "2026-01-01T00:00:00Z" });
    project.reply(
        "gemini",
        &call(
            "BeforeTool",
            "run_shell_command",
            json!({ "command": "make" }),
        ),
    );
    project.reply("gemini", &with(event("Notification"), asks));
    eventually("the event", || {
        project.has("events") && project.read("events").contains("permission.asked")
    });
    let asked = project.events().pop().unwrap()["properties"].take();
    assert_eq!(
        (&asked["permission"], &asked["patterns"]),
        (&json!("bash"), &json!(["make"]))
    );
}
