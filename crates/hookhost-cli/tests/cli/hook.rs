//! `hook`, `trust` and `stop`, and the resident host behind them.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::PathBuf;
use std::process::Command;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::project::{GUARD, Project, Run, eventually};

/// Tells its process and its count of calls in the reason for denying `status`.
const COUNTER: &str = r#"let calls = 0
export default (_, options) => ({ shell: { beforeExecute(command) {
  calls++
  if (command === "status") return { decision: "deny", reason: `counter ${process.pid} ${calls} ${options?.tag}` }
} } })"#;

/// The default deadline is for a release build on an idle machine.
pub(crate) const HOOK: [&str; 3] = ["hook", "claude-code", "--deadline=80s"];

/// A project whose resident hosts end with the test.
pub(crate) struct Hosted(pub(crate) Project);

impl std::ops::Deref for Hosted {
    type Target = Project;
    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        self.run(&["stop", "--all"]);
    }
}

impl Hosted {
    pub(crate) fn trusted(name: &str, source: &str) -> Self {
        let project = Self(Project::new());
        project.plugin(name, source).run(&["trust"]).exits(0);
        project
    }

    pub(crate) fn hook(&self, message: &Value) -> Run {
        self.pipe(&HOOK, message.to_string())
    }

    #[track_caller]
    pub(crate) fn answer(&self, command: &str) -> Value {
        self.hook(&bash(command)).exits(0).json()
    }

    #[track_caller]
    fn status(&self) -> Status {
        Status::of(&mut self.command(&HOOK))
    }

    fn sockets(&self) -> Vec<PathBuf> {
        let hosts = self.home.join(".local/state/hookhost/hosts");
        let files = hosts
            .read_dir()
            .unwrap()
            .flat_map(|it| it.unwrap().path().read_dir().unwrap());
        let sockets = files
            .map(Result::unwrap)
            .filter(|it| it.file_type().unwrap().is_socket());
        sockets.map(|socket| socket.path()).collect()
    }

    pub(crate) fn log(&self) -> String {
        self.read(
            self.run(&["stop", "--json"]).exits(0).json()["log"]
                .as_str()
                .unwrap(),
        )
    }
}

#[derive(Debug)]
struct Status {
    pid: Pid,
    calls: u32,
    tag: String,
}

impl Status {
    #[track_caller]
    fn of(hook: &mut Command) -> Self {
        let answer = Run::of(hook, bash("status").to_string()).exits(0).json();
        let words: Vec<_> = denial(&answer).unwrap().split(' ').collect();
        let pid = Pid::from_raw(words[1].parse().unwrap()).unwrap();
        Self {
            pid,
            calls: words[2].parse().unwrap(),
            tag: words[3].into(),
        }
    }
}

pub(crate) fn bash(command: &str) -> Value {
    json!({
        "session_id": "s", "hook_event_name": "PreToolUse",
        "tool_name": "Bash", "tool_input": { "command": command },
    })
}

pub(crate) fn event(name: &str) -> Value {
    json!({ "session_id": "s", "hook_event_name": name })
}

pub(crate) fn denial(answer: &Value) -> Option<&str> {
    let specific = &answer["hookSpecificOutput"];
    specific["permissionDecisionReason"]
        .as_str()
        .filter(|_| specific["permissionDecision"] == "deny")
}

#[test]
fn state_lasts_for_a_session_and_plugins_print_only_to_the_log() {
    let project = Hosted::trusted(
        "metrics",
        r#"export default ({ client }) => {
      let calls = -1
      return {
        session: { onStart() { calls = 0 }, onComplete() { client.app.log(`${calls} tools`) } },
        tools: { onCall() { console.log("noise"); calls++ } },
        dispose() { console.log("disposed") },
      }
    }"#,
    );
    for message in [
        event("SessionStart"),
        bash("a"),
        bash("b"),
        event("PreCompact"),
        event("Stop"),
    ] {
        let run = project.hook(&message).exits(0);
        assert_eq!((&*run.stdout, &*run.stderr), ("{}\n", ""));
    }
    let log = project.log();
    assert!(
        ["2 tools", "noise", "disposed"]
            .iter()
            .all(|it| log.contains(it)),
        "{log}"
    );
    project.run(&["stop"]).exits(0).prints("No resident host");
}

#[test]
fn a_projects_plugins_wait_for_trust_and_stop_when_it_ends() {
    let project = Hosted(Project::new());
    project
        .global_plugin("counter", COUNTER)
        .plugin("guard", GUARD);
    let first = project.answer("rm -rf x");
    let notice = first["systemMessage"].as_str().unwrap();
    assert!(
        notice.contains("guard.ts") && notice.contains("hookhost trust"),
        "{notice}"
    );
    assert_eq!(
        (denial(&first), project.answer("rm -rf x")),
        (None, json!({}))
    );

    project.run(&["trust"]).exits(0);
    assert_eq!(
        denial(&project.answer("rm -rf x")),
        Some("too dangerous (guard)")
    );
    assert_eq!(project.status().calls, 4);

    // Not even a host that nobody stops goes on with the project's plugins.
    fs::remove_file(project.home.join(".local/share/hookhost/trust.json")).unwrap();
    assert_eq!(denial(&project.answer("rm -rf x")), None);
    project.run(&["trust"]).exits(0);
    project.run(&["trust", "--revoke"]).exits(0);
    assert!(project.sockets().is_empty());
    assert_eq!(denial(&project.answer("rm -rf x")), None);
}

#[test]
fn the_project_is_where_the_agent_started_wherever_its_tool_runs() {
    let project = Hosted::trusted("guard", GUARD);
    let mut message = bash("rm -rf x");
    message["cwd"] = json!(project.home);
    project.hook(&message).exits(0).prints("too dangerous");
    let mut moved = project.command(&HOOK);
    moved
        .current_dir(&project.home)
        .env("CLAUDE_PROJECT_DIR", &project.dir);
    Run::of(&mut moved, message.to_string())
        .exits(0)
        .prints("too dangerous");
}

#[test]
fn an_edit_counts_at_once() {
    let project = Hosted::trusted("guard", GUARD);
    assert_eq!(project.answer("ls"), json!({}));
    project.plugin("guard", &GUARD.replace("rm -rf", "ls"));
    assert!(denial(&project.answer("ls")).is_some());
}

#[test]
fn bad_input_and_bad_usage_block_guarded_events_only() {
    let project = Hosted(Project::new());
    for stdin in ["", "{", "[]", r#"{"hook_event_name":"PreToolUse"}"#] {
        project
            .pipe(&HOOK, stdin)
            .exits(2)
            .logs("not a hook message");
    }
    project
        .pipe(
            &["hook", "codex", "--max-payload=9"],
            bash("ls").to_string(),
        )
        .exits(2);
    project
        .spawn(&["hook", "codex", "--deadline=50ms"])
        .wait()
        .exits(2)
        .logs("stdin did not end");

    for args in [["hook", "codex", "--nope"], ["hook", "codex", "-Cabsent"]] {
        assert!(denial(&project.pipe(&args, bash("ls").to_string()).exits(2).json()).is_some());
        project
            .pipe(&args, event("Stop").to_string())
            .exits(0)
            .prints("systemMessage");
        project
            .pipe(&args, event("PermissionRequest").to_string())
            .exits(0)
            .prints("deny");
    }
}

#[test]
fn racing_hooks_share_one_private_host_however_long_the_home_is() {
    let mut project = Project::new();
    project.home.push("long".repeat(40));
    let project = Hosted(project);
    project.global_plugin("counter", COUNTER);
    let statuses: Vec<_> = thread::scope(|scope| {
        let racers = [(); 8].map(|()| scope.spawn(|| project.status()));
        racers.map(|racer| racer.join().unwrap()).into()
    });
    assert!(
        statuses.iter().all(|it| it.pid == statuses[0].pid),
        "{statuses:?}"
    );
    assert_eq!(project.status().calls, 9);
    let [socket] = &project.sockets()[..] else {
        panic!("{:?}", project.sockets())
    };
    for path in [socket, socket.parent().unwrap()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn the_host_holds_none_of_the_agents_pipes() {
    let project = Hosted::trusted("guard", GUARD);
    // `cat` ends only when every copy of the pipe is closed.
    let mut shell = project.program("sh");
    shell
        .args([
            "-c",
            r#""$0" "$@" 2>&1 7>&1 | cat"#,
            env!("CARGO_BIN_EXE_hookhost"),
        ])
        .args(HOOK);
    Run::of(&mut shell, bash("rm -rf x").to_string())
        .exits(0)
        .prints("too dangerous");
}

#[test]
fn a_killed_host_is_replaced_and_a_hung_or_crashing_one_blocks() {
    let project = Hosted::trusted("counter", COUNTER);
    project.plugin(
        "crash",
        r#"export default () => ({ shell: { beforeExecute(command) {
      if (command === "crash") require("node:child_process").execSync(`kill -9 ${process.pid}`)
    } } })"#,
    );
    kill_process(project.status().pid, Signal::KILL).unwrap();
    assert_eq!(project.status().calls, 1);
    project
        .hook(&bash("crash"))
        .exits(2)
        .logs("ended without an answer");

    kill_process(project.status().pid, Signal::STOP).unwrap();
    let hasty = ["hook", "claude-code", "--deadline=1s"];
    project
        .pipe(&hasty, bash("ls").to_string())
        .exits(2)
        .logs("within 1s");
    project.run(&["stop"]).exits(0).prints("Stopped 1");
    assert_eq!(project.status().calls, 1);
}

#[test]
fn an_upgraded_program_takes_over() {
    let project = Hosted::trusted("counter", COUNTER);
    let program = project.home.join("hookhost");
    // `cp`, so that no child of another test inherits the file while it is open for writing.
    let copy = Command::new("cp")
        .arg(env!("CARGO_BIN_EXE_hookhost"))
        .arg(&program)
        .status();
    assert!(copy.unwrap().success());
    let status = || Status::of(project.program(&program).args(HOOK));
    let old = status();
    assert!(
        Command::new("touch")
            .args(["-t", "200001010000"])
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    let new = status();
    assert_ne!(old.pid, new.pid);
    assert_eq!((status().pid, project.sockets().len()), (new.pid, 1));
    assert!(project.log().contains("a new one must take over"));
}

#[test]
fn other_flags_or_config_variables_get_a_host_of_their_own() {
    let project = Hosted(Project::new());
    let config = r#"{ "plugin": [["./counter.ts", { "tag": "{env:TAG}" }]] }"#;
    project
        .write("counter.ts", COUNTER)
        .write("opencode.json", config)
        .run(&["trust"])
        .exits(0);
    let with = |name, value| Status::of(project.command(&HOOK).env("TAG", "a").env(name, value));
    let first = with("UNRELATED", "1");
    assert_eq!(with("UNRELATED", "2").pid, first.pid);
    let other = with("TAG", "b");
    assert_eq!(
        (&*first.tag, &*other.tag, with("TAG", "b").pid),
        ("a", "b", other.pid)
    );
    assert_ne!(with("OPENCODE_CONFIG_CONTENT", "{}").pid, first.pid);
    assert_ne!(
        Status::of(project.command(&HOOK).env("TAG", "a").arg("--offline")).pid,
        first.pid
    );
    project.run(&["stop"]).exits(0).prints("Stopped 4");
}

#[test]
fn an_idle_host_ends() {
    let project = Hosted(Project::new());
    let args = [&HOOK[..], &["--idle-timeout=500ms"]].concat();
    project.pipe(&args, bash("ls").to_string()).exits(0);
    eventually("the socket to go", || project.sockets().is_empty());
    assert!(project.log().contains("it is idle"));
}

#[test]
fn a_recorded_session_passes_as_a_test() {
    let project = Hosted::trusted("guard", GUARD);
    for message in [event("SessionStart"), bash("ls"), bash("rm -rf x")] {
        project
            .pipe(
                &[&HOOK[..], &["--record=s.jsonl"]].concat(),
                message.to_string(),
            )
            .exits(0);
    }
    assert_eq!(project.read("s.jsonl").lines().count(), 3);
    project.run(&["test", "s.jsonl"]).exits(0);
    project
        .plugin("guard", "export default () => ({})")
        .run(&["test", "s.jsonl"])
        .exits(1);
}

#[test]
fn the_nesting_limit_applies_to_a_message() {
    let rewriter =
        "export default () => ({ shell: { beforeExecute: () => ({ command: 'rewritten' }) } })";
    let project = Hosted::trusted("rewriter", rewriter);
    let mut message = bash("ls");
    message["tool_input"]["deep"] = (0..200).fold(json!(1), |inner, _| json!([inner]));
    project.hook(&message).exits(2).logs("limit of 128 levels");
    let raised = [&HOOK[..], &["--max-depth=300"]].concat();
    let run = project.pipe(&raised, message.to_string());
    run.exits(0).prints("rewritten");
}

#[test]
fn a_stray_file_among_the_hosts_does_not_keep_them_running() {
    let project = Hosted::trusted("guard", GUARD);
    project.answer("ls");
    project.write(
        project.home.join(".local/state/hookhost/hosts/.DS_Store"),
        "",
    );
    project.run(&["stop", "--all"]).exits(0).prints("Stopped 1");
}
