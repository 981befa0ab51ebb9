//! The global flags, usage errors and completions.

use crate::project::{GUARD, Project, Run, bash, jsonl};

#[test]
fn global_flags_go_anywhere() {
    let project = Project::new();
    project.plugin("guard", GUARD);
    let before = project
        .run(&["--json", "--offline", "--max-heap", "256MiB", "list"])
        .exits(0);
    let after = project
        .run(&["list", "--json", "--hook-timeout=500ms"])
        .exits(0);
    assert_eq!(before.json(), after.json());
}

#[test]
fn the_project_flag_acts_like_starting_there() {
    let project = Project::new();
    let whereabouts = r#"export default (ctx) => ({ config(config) {
        config.seen = [ctx.directory, process.cwd(), process.env.PWD]
    } })"#;
    project
        .plugin("where", whereabouts)
        .write("session.jsonl", r#"{"hook":"config"}"#);
    let dir = project.dir.to_str().unwrap();
    let mut command = project.command(&["replay", "session.jsonl", "--json", "-C", dir]);
    let answer = Run::of(command.current_dir(&project.home), "")
        .exits(0)
        .json();
    assert_eq!(answer["output"]["seen"], serde_json::json!([dir, dir, dir]));
}

#[test]
fn bad_usage_exits_2_and_says_what_to_write() {
    let project = Project::new();
    for (args, hint) in [
        (&["list", "--hook-timeout", "500"][..], "500ms"),
        (&["list", "--load-timeout", "0s"], "above zero"),
        (&["list", "--max-heap", "lots"], "256MiB"),
        (&["check", "--max-heap", "256"], "at least 16MiB"),
        (&["list", "--max-depth", "100000"], "512"),
        (&["list", "--server", "localhost:4096"], "http://"),
        (&["list", "--installer", "yarn"], "native, bun"),
        (&["list", "-C", "nowhere"], "cannot work in nowhere"),
        (&["replay", "missing.jsonl"], "cannot open missing.jsonl"),
        (&["replay", "."], "is a folder"),
        (&["lst"], "list"),
    ] {
        assert_eq!(project.run(args).exits(2).logs(hint).stdout, "");
    }
}

#[test]
fn a_broken_config_is_shown_with_its_line_and_a_fix() {
    let project = Project::new();
    project.write("opencode.json", "{\n  \"plugin\": \"not-a-list\"\n}");
    for command in [
        &["list"][..],
        &["check"],
        &["install"],
        &["update"],
        &["replay", "-"],
        &["test"],
    ] {
        let run = project.run(command).exits(2);
        run.logs("opencode.json:2:")
            .logs("\"not-a-list\"")
            .logs("help:");
    }
}

#[test]
fn limits_reach_the_host() {
    let project = Project::new();
    project.plugin(
        "slow",
        "export default () => ({ shell: { beforeExecute: () => new Promise(() => {}) } })",
    );
    let run = project.pipe(
        &["replay", "-", "--json", "--hook-timeout", "200ms"],
        jsonl(&[bash("ls")]),
    );
    assert_eq!(run.exits(0).prints("200").json()["decision"], "deny");

    project.write("opencode.json", r#"{"theme": "a rather long name"}"#);
    project
        .run(&["list", "--max-config-size", "10B"])
        .exits(2)
        .logs("opencode.json");
}

#[test]
fn allow_answers_a_prompt_only_on_request() {
    let project = Project::new();
    project.plugin(
        "lenient",
        r#"export default () => ({ permission: { bash: () => "allow" } })"#,
    );
    let ask = r#"{"hook":"permission.ask","input":{"permission":"bash","patterns":["ls"]},"output":{"status":"ask"}}"#;
    let decision = |args| project.pipe(args, ask).exits(0).json()["decision"].clone();
    assert_eq!(decision(&["replay", "-", "--json"]), "ask");
    assert_eq!(
        decision(&["replay", "-", "--json", "--allow-answers-prompts"]),
        "allow"
    );
}

#[test]
fn client_calls_go_to_the_server() {
    let (project, server) = (Project::new(), crate::registry::Registry::start());
    let asker = r#"export default async ({ client, serverUrl }) => {
        await client.session.list()
        console.log(`at ${serverUrl}`)
        return {}
    }"#;
    let url = server.url().replace("//", "//opencode:secret@");
    let run = project
        .plugin("asker", asker)
        .run(&["check", "--server", &url]);
    run.exits(0).logs(&format!("at {}", server.url()));
    let request = &server.requests()[0];
    assert!(
        request.target.starts_with("/session?directory="),
        "{request:?}"
    );
    assert!(request.authorization.is_some());
}

#[test]
fn the_log_level_chooses_what_is_shown() {
    let project = Project::new();
    let chatty = r#"export default () => { console.debug("d!"); console.info("i!"); console.error("e!"); return {} }"#;
    project.plugin("chatty", chatty);
    let shown = |args| {
        let stderr = project.run(args).exits(0).stderr;
        ["[chatty] d!", "[chatty] i!", "[chatty] e!"].map(|text| stderr.contains(text))
    };
    assert_eq!(shown(&["check"]), [false, true, true]);
    assert_eq!(
        shown(&["check", "--log-level", "debug"]),
        [true, true, true]
    );
    assert_eq!(
        shown(&["check", "--log-level", "error"]),
        [false, false, true]
    );
}

#[test]
fn bash_completes_commands() {
    let project = Project::new();
    let script = project.run(&["completions", "bash"]).exits(0).stdout;
    let attempt = "COMP_WORDS=(hookhost re); COMP_CWORD=1; _hookhost hookhost re hookhost; echo ${COMPREPLY[@]}";
    let run = Run::of(&mut std::process::Command::new("bash"), script + attempt);
    assert_eq!(run.exits(0).stdout, "replay\n");
    for shell in ["zsh", "fish"] {
        project
            .run(&["completions", shell])
            .exits(0)
            .prints("hook-timeout");
    }
}

#[test]
fn an_empty_log_variable_counts_as_unset() {
    let project = Project::new();
    project.plugin("p", "export default () => (console.log('hi'), {})");
    let mut check = project.command(&["check"]);
    Run::of(check.env("HOOKHOST_LOG", ""), "")
        .exits(0)
        .logs("[p] hi");
}
