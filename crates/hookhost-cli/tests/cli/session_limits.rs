//! Sessions at their edges: odd variables, several at once, refused calls, and what is left over.

use std::process::Command;

use serde_json::{Value, json};

use crate::conversation::{ASKER, RECORDER, prompt, shell, start, stop};
use crate::hook::{HOOK, Hosted, event};
use crate::project::{Run, eventually};
use crate::senders::{call, notices, with};
use crate::steering::{VARIABLES, context, project};

fn in_session(id: &str, message: Value) -> Value {
    with(message, json!({ "session_id": id }))
}

#[test]
fn a_shells_own_variables_neither_run_a_value_nor_stop_the_command() {
    let project = project(VARIABLES);
    let formula = "a[$(touch pwned)]";
    let env = json!({ "NOTE": formula, "OPTIND": formula, "RANDOM": formula, "UID": "1000" });
    project.write("env", env.to_string());
    let file = project.dir.join("startup.sh");
    let mut hook = project.command(&HOOK);
    Run::of(
        hook.env("CLAUDE_ENV_FILE", file),
        start("startup").to_string(),
    )
    .exits(0);
    let mut bash = Command::new("bash");
    bash.args(["-c", ". ./startup.sh && printenv NOTE"]);
    let run = Run::of(bash.current_dir(&project.dir), "");
    assert_eq!(run.stdout.trim_end(), formula);
    assert!(!project.has("pwned"));
    assert!(project.log().contains(r#"could not set "UID""#));
}

#[test]
fn secrets_go_where_the_model_sees_them_only_if_the_user_opts_in() {
    let project = project(VARIABLES);
    let env = json!({ "STAGE": "test", "api_token": "hunter2", "DB": "pg://me:hunter2@db/x" });
    project.write("env", env.to_string());
    let message = |time: u64| {
        let args = json!({ "command": "ls" }).to_string();
        json!({ "sessionId": "s", "timestamp": time, "toolName": "bash", "toolArgs": args })
    };
    let answer = project.deliver("copilot", &message(1)).exits(0).stdout;
    assert!(answer.contains("export STAGE='test'; ls"), "{answer}");
    assert!(
        answer.contains("api_token, DB") && !answer.contains("hunter2"),
        "{answer}"
    );
    let answer = project.deliver("copilot --prefix-commands", &message(2));
    assert!(answer.stdout.contains("api_token='hunter2'"));
}

#[test]
fn a_turn_ends_while_another_sessions_idle_handler_is_at_work() {
    let project = project(
        r#"session: { async onComplete({ id }) {
  if (id !== "slow") return
  appendFileSync("begun", "x")
  while (!read("go")) await Bun.sleep(20)
  await say(id, "tests fail")
} }"#,
    );
    project.write("go", "");
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| project.play([in_session("slow", stop("Done."))]));
        eventually("the handler", || project.has("begun"));
        assert_eq!(project.play([stop("Done.")]), [json!({})]);
        project.write("go", "now");
        assert_eq!(slow.join().unwrap()[0]["reason"], "tests fail");
    });
}

#[test]
fn a_plugin_that_counts_down_on_open_todos_is_waited_for() {
    let project = project(
        r#"session: { async onComplete({ id }) {
  const { data } = await client.session.todo({ path: { id } })
  const open = data.filter((it) => it.status !== "completed")
  if (open.length) setTimeout(() => say(id, `Do ${open.map((it) => it.content)}`), 600)
} }"#,
    );
    let create = |id: &str, subject: &str| {
        let message = call("PostToolUse", "TaskCreate", json!({ "subject": subject }));
        with(
            message,
            json!({ "tool_response": { "task": { "id": id } } }),
        )
    };
    let done = json!({ "taskId": "1", "status": "completed" });
    let [.., answer] = project.play([
        start("startup"),
        create("1", "this"),
        create("2", "that"),
        call("PostToolUse", "TaskUpdate", done),
        stop("Done."),
    ]);
    assert_eq!(answer["reason"], "Do that");
}

#[test]
fn a_note_outlasts_the_host_and_one_that_is_never_read_is_logged() {
    let project = Hosted::guarded(ASKER);
    let note = |text: &str| {
        let body = json!({ "noReply": true, "parts": [{ "type": "text", "text": text }] });
        project.client(&format!(
            "session.prompt({{ path: {{ id: 's' }}, body: {body} }})"
        ));
    };
    project.play([start("startup")]);
    note("first");
    project.run(&["stop"]).exits(0);
    assert_eq!(context(&project.play([prompt("hi")])[0]), "first");
    note("second");
    project.play([event("SessionEnd")]);
    assert!(project.log().contains("before the model had read"));
}

#[test]
fn many_subagents_neither_fill_the_disk_nor_push_out_their_parent() {
    let project = Hosted::guarded(ASKER);
    project.play([start("startup"), prompt("the prompt")]);
    for number in 0..70 {
        let id = format!("child{number}");
        let response = json!({ "tool_response": { "agentId": id, "status": "completed" } });
        project.play([
            with(event("SubagentStart"), json!({ "agent_id": id })),
            with(
                call("PostToolUse", "Agent", json!({ "prompt": id })),
                response,
            ),
        ]);
    }
    assert_eq!(project.stored().len(), 64);
    project.run(&["stop"]).exits(0);
    let parent = project.client("session.get({ path: { id: 's' } })");
    assert_eq!(parent["data"]["title"], "the prompt");
}

#[test]
fn a_call_that_names_no_session_is_told_how_to() {
    let answer = Hosted::guarded(ASKER).client("session.get({ sessionID: 'asker' })");
    assert!(answer["error"].to_string().contains("{ path: { id } }"));
}

#[test]
fn each_question_is_about_its_own_call_and_comes_to_an_end() {
    let project = Hosted::guarded(RECORDER);
    project.plugin(
        "refuser",
        r#"export default () => ({ "permission.ask"({ metadata }, output) { if (metadata.command === "a") output.status = "deny" } })"#,
    );
    let before = |id| with(shell("PreToolUse", id), json!({ "tool_use_id": id }));
    project.play([
        before("a"),
        before("b"),
        before("c"),
        shell("PermissionRequest", "a"),
        shell("PermissionRequest", "b"),
        stop("Done."),
    ]);
    let outcome = |event: &Value| {
        let (it, part) = (&event["properties"], &event["properties"]["part"]);
        match event["type"].as_str()? {
            "permission.asked" => Some(format!("asked {}", it["tool"]["callID"].as_str()?)),
            "permission.replied" => it["reply"].as_str().map(str::to_owned),
            _ => (part["state"].get("error").and(part["callID"].as_str()))
                .map(|call| format!("failed {call}")),
        }
    };
    assert_eq!(
        Vec::from_iter(project.events().iter().filter_map(outcome)),
        ["failed a", "asked b", "reject", "failed b", "failed c"]
    );
}

#[test]
fn the_user_is_told_of_an_idle_handler_that_outlasts_the_deadline() {
    let project = project("session: { onComplete: () => Bun.sleep(600_000) }");
    let args = ["hook", "claude-code", "--deadline=10s"];
    let answer = project
        .pipe(&args, stop("Done.").to_string())
        .exits(0)
        .json();
    assert!(notices(&answer).contains("a longer --deadline"), "{answer}");
    assert!(answer.get("decision").is_none());
}

#[test]
fn the_user_is_not_asked_about_a_call_of_a_turn_that_was_aborted() {
    let project = Hosted::guarded(ASKER);
    project.play([prompt("go"), shell("PreToolUse", "make")]);
    project.client("session.abort({ path: { id: 's' } })");
    let [answer] = project.play([shell("PermissionRequest", "make")]);
    assert_eq!(answer["hookSpecificOutput"]["decision"]["behavior"], "deny");
}
