//! What plugins add to an agent's session: text for the model, more turns, an end, and variables.

use std::process::Command;

use serde_json::{Value, json};

use crate::conversation::{prompt, shell, start, stop};
use crate::hook::{HOOK, Hosted, denial, event};
use crate::project::{Run, eventually};
use crate::senders::{call, notices, with};

/// A plugin with these hooks, and `say`, `note` and `read` for them to use.
pub(crate) fn project(hooks: &str) -> Hosted {
    Hosted::guarded(&format!(
        r#"import {{ appendFileSync, readFileSync }} from "node:fs"
const read = (name) => readFileSync(name, "utf8")
let count = 0
export default ({{ client }}) => {{
  const say = (id, text, noReply) => client.session.prompt({{ path: {{ id }}, body: {{ noReply, parts: [{{ type: "text", text }}] }} }})
  const note = (id, text) => say(id, text, true)
  return {{ {hooks} }}
}}"#
    ))
}

pub(crate) fn context(answer: &Value) -> &str {
    answer["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .unwrap_or_default()
}

#[test]
fn each_text_is_sent_once_again_when_it_changes_and_again_after_compaction() {
    let project = project(
        r#"config() { appendFileSync("configured", "x") },
async "chat.message"(_, { message, parts }) { if (parts[0].text !== "note") await note(message.sessionID, "note") },
"experimental.chat.system.transform"(_, { system }) { system[0] += read("rule") },
"experimental.chat.messages.transform"(_, { messages }) {
  const { parts } = messages.find((it) => it.info.role === "user")
  parts.unshift({ ...parts[0], type: "text", text: "preface" })
},
"experimental.session.compacting"(_, { context }) { context.push("keep this") },"#,
    );
    let result = || shell("PostToolUse", "ls");
    project.write("rule", "rule A");
    let answers = project.play([
        start("startup"),
        prompt("one"),
        result(),
        stop("."),
        prompt("two"),
    ]);
    assert_eq!(
        answers.each_ref().map(context),
        ["", "note\n\npreface\n\nrule A", "", "", ""]
    );
    assert_eq!(project.read("configured"), "x");

    project.run(&["stop"]).exits(0);
    for (rule, sent) in [("rule A", ""), ("rule B", "rule B"), ("rule A", "rule A")] {
        project.write("rule", rule);
        assert_eq!(context(&project.play([result()])[0]), sent);
    }
    let answers = project.play([start("compact"), result(), prompt("three")]);
    assert_eq!(
        answers.each_ref().map(context),
        ["keep this\n\npreface\n\nrule A\n\nnote", "", ""]
    );
}

#[test]
fn a_text_that_is_too_long_arrives_whole_in_pieces() {
    let project = project(
        r#""experimental.chat.system.transform"(_, { system }) { system.push(read("rules")) }"#,
    );
    let rules = Vec::from_iter((0..1500).map(|number| format!("règle {number} 規則")));
    project.write("rules", rules.join("\n"));
    let answers = project.play([
        prompt("hi"),
        shell("PreToolUse", "ls"),
        shell("PostToolUse", "ls"),
        shell("PreToolUse", "pwd"),
    ]);
    assert!(answers.iter().all(|it| context(it).len() <= 10_000));
    assert!(notices(&answers[0]).contains("the rest with its next steps"));
    let lines = answers.iter().flat_map(|it| context(it).lines());
    assert_eq!(
        Vec::from_iter(lines.filter(|it| !it.starts_with("[continue"))),
        rules
    );
}

#[test]
fn text_waits_out_a_denial_and_a_change_without_effect_is_logged_once() {
    let project = project(
        r#"async "tool.execute.before"({ sessionID }) { if (!count++) { await note(sessionID, "why"); throw new Error("no") } },
"experimental.chat.messages.transform"(_, { messages }) { messages[0].parts[0].text = "shorter" },
"chat.params"() {},
config(config) { config.theme = "dark" },"#,
    );
    let answers = project.play([
        prompt("hello"),
        shell("PreToolUse", "a"),
        shell("PreToolUse", "b"),
        prompt("again"),
    ]);
    assert_eq!(answers.each_ref().map(context), ["", "", "why", ""]);
    let log = project.log();
    for line in [
        "changed or removed had no effect",
        "`chat.params` is inactive",
        "set in `theme` had no effect",
    ] {
        assert_eq!(log.matches(line).count(), 1, "{line}: {log}");
    }
}

#[test]
fn a_transform_that_hangs_does_not_cost_a_redactor_its_answer() {
    let project = project(
        r#""experimental.chat.system.transform": () => new Promise(() => {}),
tools: { onResult: () => "clean" },"#,
    );
    let flags = "claude-code --hook-timeout=70s";
    project.reply(flags, &start("startup"));
    let args = [
        "hook",
        "claude-code",
        "--hook-timeout=70s",
        "--deadline=10s",
    ];
    let answer = project
        .pipe(&args, shell("PostToolUse", "ls").to_string())
        .exits(0)
        .json();
    assert_eq!(
        answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"],
        "clean"
    );
    assert!(notices(&answer).contains("too long"), "{answer}");
}

const FOR_EVER: &str = r#"async event({ event }) {
  if (event.type === "session.idle") await say(event.properties.sessionID, `again ${++count}`)
}"#;

#[test]
fn a_prompt_from_idle_continues_the_turn_up_to_the_cap() {
    let project = project(FOR_EVER);
    // As in the real agent, nothing tells these messages apart.
    let same = |message| {
        with(
            message,
            json!({ "prompt_id": "p", "stop_hook_active": true }),
        )
    };
    project.play([prompt("go")]);
    for count in 1..=10 {
        let [answer] = project.play([same(stop("Done."))]);
        assert_eq!(
            answer,
            json!({ "decision": "block", "reason": format!("again {count}") })
        );
    }
    project.run(&["stop"]).exits(0);
    let [capped, next, fresh] = project.play([same(stop("Done.")), prompt("more"), stop("Done.")]);
    assert!(capped.get("decision").is_none() && notices(&capped).contains("10 times in a row"));
    assert_eq!((next, &fresh["decision"]), (json!({}), &json!("block")));
}

#[test]
fn a_continuation_that_comes_back_as_a_prompt_is_not_the_user() {
    let project = project(FOR_EVER);
    let send =
        |name, fields| project.reply("gemini --max-continuations=1", &with(event(name), fields));
    assert_eq!(send("AfterAgent", json!({}))["reason"], "again 1");
    send("BeforeAgent", json!({ "prompt": "again 1" }));
    assert!(notices(&send("AfterAgent", json!({}))).contains("the limit"));
    send("BeforeAgent", json!({ "prompt": "again 1" }));
    assert_eq!(send("AfterAgent", json!({}))["reason"], "again 3");
}

#[test]
fn an_idle_handler_has_the_whole_deadline() {
    let project = project(
        r#"session: { async onComplete({ id }) { await Bun.sleep(3000); await say(id, "tests fail") } }"#,
    );
    assert_eq!(
        project.reply("codex --hook-timeout=2s", &stop("Done."))["reason"],
        "tests fail"
    );
}

#[test]
fn a_prompt_that_comes_too_late_goes_with_the_next() {
    let project = project(
        r#"session: { onComplete({ id }) {
  const timer = setInterval(async () => {
    if (!read("go")) return
    clearInterval(timer)
    await say(id, "late")
    appendFileSync("said", "x")
  }, 20)
} }"#,
    );
    project.write("go", "");
    assert_eq!(project.play([stop("Done.")]), [json!({})]);
    project.write("go", "now");
    eventually("the prompt", || project.has("said"));
    let [answer] = project.play([prompt("next")]);
    assert_eq!(context(&answer), "late");
    assert!(notices(&answer).contains("while the agent was idle"));
}

#[test]
fn abort_stops_the_turn_or_else_denies_its_calls() {
    let project = project(
        r#"async "tool.execute.after"({ sessionID }) { await client.session.abort({ path: { id: sessionID } }) }"#,
    );
    let [_, halted, _, free] = project.play([
        prompt("go"),
        shell("PostToolUse", "a"),
        prompt("go on"),
        shell("PreToolUse", "b"),
    ]);
    assert_eq!(
        halted,
        json!({ "continue": false, "stopReason": "guard has stopped this turn" })
    );
    assert_eq!(free, json!({}));

    let codex = |message| project.reply("codex", &message);
    assert!(notices(&codex(shell("PostToolUse", "a"))).contains("further calls are denied"));
    assert!(
        denial(&codex(shell("PreToolUse", "b")))
            .unwrap()
            .contains("stopped this turn")
    );
    codex(stop("Stopped."));
    assert_eq!(codex(shell("PreToolUse", "c")), json!({}));
}

pub(crate) const VARIABLES: &str = r#""shell.env"(_, { env }) { Object.assign(env, JSON.parse(read("env"))) },
"tool.execute.after"({ args }) { appendFileSync("ran", args.command) },"#;
const ODD: &str = "it's $(touch pwned) `touch pwned`\n\\ \"é\"";

fn run(project: &Hosted, script: &str) -> String {
    let run = Run::of(
        Command::new("sh")
            .args(["-c", script])
            .current_dir(&project.dir),
        "",
    );
    assert!(!project.has("pwned"));
    run.stdout
}

#[test]
fn variables_reach_claude_code_through_its_startup_file() {
    let project = project(VARIABLES);
    project
        .write("env", "{}")
        .write("startup.sh", "export OTHERS=kept");
    let file = project.dir.join("startup.sh");
    Run::of(
        project.command(&HOOK).env("CLAUDE_ENV_FILE", file),
        start("startup").to_string(),
    )
    .exits(0);
    let print = r#". ./startup.sh; printf '%s\n' "$OTHERS:$NOTE""#;
    for (env, expected) in [
        (json!({ "NOTE": ODD, "A;touch pwned": "x" }), ODD),
        (json!({}), ""),
    ] {
        project.write("env", env.to_string()).run(&["stop"]);
        assert_eq!(project.play([shell("PreToolUse", "ls")]), [json!({})]);
        assert_eq!(run(&project, print), format!("kept:{expected}\n"));
    }

    project.write("env", r#"{"NOTE":"x"}"#);
    project.play([event("SessionEnd")]);
    assert!(project.stored().is_empty());
    let [told, again] = project.play([shell("PreToolUse", "ls"), shell("PreToolUse", "pwd")]);
    assert!(notices(&told).contains("CLAUDE_ENV_FILE") && told.get("hookSpecificOutput").is_none());
    assert_eq!(again, json!({}));
}

#[test]
fn variables_go_before_a_command_only_where_no_rule_is_disturbed() {
    let project = project(VARIABLES);
    project.write("env", json!({ "NOTE": ODD }).to_string());
    let answer = project.reply("codex", &shell("PreToolUse", "printenv NOTE"));
    let command = answer["hookSpecificOutput"]["updatedInput"]["command"]
        .as_str()
        .unwrap();
    assert!(!command.contains("pwned"));
    assert_eq!(run(&project, command), format!("{ODD}\n"));
    project.reply("codex", &shell("PostToolUse", command));
    assert_eq!(project.read("ran"), "printenv NOTE");

    project.write(
        project.home.join(".codex/rules/default.rules"),
        r#"prefix_rule(pattern=["git"], decision="allow")"#,
    );
    let gemini = call(
        "BeforeTool",
        "run_shell_command",
        json!({ "command": "ls" }),
    );
    for (agent, message) in [
        ("codex", shell("PreToolUse", "cd x && git status")),
        ("gemini", gemini),
    ] {
        let answer = project.reply(agent, &message);
        assert!(
            answer.get("hookSpecificOutput").is_none()
                && notices(&answer).contains("no longer match")
        );
        let answer = project.reply(&format!("{agent} --prefix-commands"), &message);
        assert!(
            answer["hookSpecificOutput"].to_string().contains(".sh'; "),
            "{answer}"
        );
    }

    project.write("env", "not JSON");
    assert!(denial(&project.reply("codex", &shell("PreToolUse", "ls"))).is_some());
}

#[test]
fn setup_gives_each_agent_only_what_it_takes() {
    let project = project("");
    for agent in ["codex", "opencode"] {
        let args = ["setup", agent, "--max-continuations=3", "--prefix-commands"];
        project.run(&args).exits(0);
    }
    let codex: Value = serde_json::from_str(&project.read(".codex/hooks.json")).unwrap();
    let end = &codex["hooks"]["SessionEnd"][0]["hooks"][0];
    assert_eq!(end["timeout"], 3);
    assert!(
        end["command"]
            .as_str()
            .unwrap()
            .contains("--max-continuations=3")
    );
    let forwarder = project.read(".opencode/plugins/.hookhost.js");
    assert!(!forwarder.contains("--max-continuations") && !forwarder.contains("--prefix-commands"));
}
