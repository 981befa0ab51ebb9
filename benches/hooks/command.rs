//! The command as people and agents run it, from its start to its exit.

use std::fs;
use std::io::Write;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::fixtures::{Project, provided};
use crate::measure::{Bench, Pace, timed};
use crate::process::{command, hookhost};

pub(crate) fn run(bench: &mut Bench) {
    let check = |project: &Project| {
        let (time, report) = to_the_end(&mut hookhost(&["--offline", "check"], project), "");
        assert!(report.contains("10 loaded"), "{report}");
        time
    };
    let warmed = || {
        let project = Project::new("edit", 10);
        check(&project);
        project
    };
    bench.case("start/check", Pace::Slow, warmed, |project, series| {
        let size = fs::metadata(provided("HOOKHOST_BENCH_BINARY"))
            .unwrap()
            .len();
        series.add("command/bytes", size as f64);
        check(project)
    });

    bench.case(
        "hook/ours",
        Pace::Slow,
        Resident::start,
        |resident, series| {
            let (time, message) = resident.hook();
            let (cat_time, echo) =
                to_the_end(&mut command("/bin/cat", &resident.project), &message);
            assert_eq!(echo, message);
            series.add("hook/cat", cat_time.as_secs_f64());
            time
        },
    );
}

fn to_the_end(command: &mut Command, input: &str) -> (Duration, String) {
    let (time, output) = timed(|| {
        let mut child = command.spawn().unwrap();
        let stdin = child.stdin.take();
        stdin.unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success(), "{command:?} gave {output:?}");
    (time, String::from_utf8(output.stdout).unwrap())
}

/// A trusted project with one guard, and its resident host.
struct Resident {
    project: Project,
    calls: usize,
}

impl Resident {
    fn start() -> Self {
        let project = Project::new("guard", 1);
        to_the_end(&mut hookhost(&["trust"], &project), "");
        let mut resident = Self { project, calls: 0 };
        resident.hook();
        resident
    }

    /// The time of one call from Claude Code, and its message. Every other call is one to deny.
    fn hook(&mut self) -> (Duration, String) {
        self.calls += 1;
        let is_dangerous = self.calls.is_multiple_of(2);
        let message = json!({
            "hook_event_name": "PreToolUse", "session_id": "s", "cwd": self.project.root,
            "tool_use_id": format!("call-{}", self.calls), "tool_name": "Bash",
            "tool_input": { "command": if is_dangerous { "rm -rf build" } else { "ls" } },
        });
        let (message, args) = (message.to_string(), ["hook", "claude-code"]);
        let (time, answer) = to_the_end(&mut hookhost(&args, &self.project), &message);
        assert_eq!(answer.contains(r#""deny""#), is_dangerous, "{answer}");
        (time, message)
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        to_the_end(&mut hookhost(&["stop"], &self.project), "");
    }
}
