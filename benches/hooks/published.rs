//! Published plugins in `hookhost replay -` and in Bun, on the same pipe. Each case sends the same
//! lines to both in turn, and any difference between their answers ends the run.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use hookhost::hooks::{Hook, ToolCall};
use serde_json::{Value, json};

use crate::fixtures::{Project, provided, source, tool_call, working_session};
use crate::measure::{Bench, Pace, Series, timed};
use crate::process::{Process, command, line};

const GUARD: &str = "cc-safety-net";
const PRUNER: &str = "@tarquinen/opencode-dcp";
const LARGEST: &str = "oh-my-opencode";

/// After this many rounds of the commands, Bun's JIT has done most of what it will do.
const ROUNDS_TO_WARM: usize = 10;

pub(crate) fn run(bench: &mut Bench) {
    guard(bench);
    starts(bench);

    // As in a turn of an agent: a long history that the plugin has seen, and one new result of a tool.
    let started = || {
        (
            Pair::start(Subject::package(PRUNER), &working_session(0)),
            0,
        )
    };
    bench.case(
        "pruner/ours",
        Pace::Slow,
        started,
        |(pair, turn), series| {
            *turn += 1;
            let (time, answer) = pair.ask(&working_session(*turn), "pruner", series);
            let marks = answer.to_string().matches("</dcp-message-id>").count();
            assert!(marks >= 400, "it marked {marks} messages");
            time
        },
    );

    let call = line(&tool_call().into());
    let started = || Pair::start(Subject::own("spawn"), &call);
    bench.case("spawn/ours", Pace::Slow, started, |pair, series| {
        let (time, answer) = pair.ask(&call, "spawn", series);
        assert_eq!(answer["output"]["args"]["printed"], 0);
        time
    });
}

fn guard(bench: &mut Bench) {
    let commands = fs::read_to_string(source("published/commands.txt")).unwrap();
    let calls = Vec::from_iter(commands.lines().map(shell_call));
    // Each side has a whole round to itself, so that Bun's compiler threads do not run in our time.
    let round = |pair: &mut Pair, case: &str, series: &Series| {
        let sides = [("bun", &mut pair.bun), ("ours", &mut pair.ours)];
        let [theirs, ours] = sides.map(|(side, process)| {
            let (times, answers): (Vec<_>, Vec<_>) = calls.iter().map(|it| process.ask(it)).unzip();
            for time in &times {
                series.add(&format!("{case}/{side}"), time.as_secs_f64());
            }
            (times.into_iter().sum::<Duration>(), answers)
        });
        (ours.1.iter().zip(&theirs.1)).for_each(|(ours, theirs)| compare(ours, theirs));
        let denied = ours.1.iter().filter(|it| it["decision"] == "deny").count();
        assert!((10..50).contains(&denied), "it denied {denied} commands");
        ours.0
    };
    let start = || Pair::start(Subject::package(GUARD), &calls[0]);
    bench.case(
        "fresh guard/round",
        Pace::Slow,
        || (),
        |(), series| round(&mut start(), "fresh guard", series),
    );
    let warmed = || {
        let mut pair = start();
        for _ in 0..ROUNDS_TO_WARM {
            round(&mut pair, "unmeasured", &Series::default());
        }
        pair
    };
    bench.case("warm guard/round", Pace::Slow, warmed, |pair, series| {
        round(pair, "warm guard", series)
    });
}

fn starts(bench: &mut Bench) {
    let reply = json!({ "hook": "experimental.text.complete", "input": {}, "output": { "text": "Done.<dcp>m1</dcp>" } });
    for (case, package, first, sign_of_work) in [
        (
            "guard start",
            GUARD,
            shell_call("git reset --hard"),
            "BLOCKED",
        ),
        ("pruner start", PRUNER, format!("{reply}\n"), r#""Done.""#),
        (
            "largest start",
            LARGEST,
            shell_call("git status"),
            "GIT_PAGER=cat",
        ),
    ] {
        let warmed = || Pair::start(Subject::package(package), &first).subject;
        let name = format!("{case}/ours");
        bench.case(&name, Pace::Slow, warmed, |subject, series| {
            let (bun_time, theirs) = first_answer(|| subject.in_bun(), &first);
            let (time, ours) = first_answer(|| subject.in_hookhost(), &first);
            compare(&ours, &theirs);
            assert!(ours.to_string().contains(sign_of_work), "{ours}");
            series.add(&format!("{case}/bun"), bun_time.as_secs_f64());
            time
        });
    }
    let first = shell_call("git status");
    let warmed = || Pair::start(Subject::package(LARGEST), &first).subject;
    bench.case("largest start/cold", Pace::Slow, warmed, |subject, _| {
        fs::remove_dir_all(subject.ours.home.path().join(".cache/hookhost")).unwrap();
        let (time, ours) = first_answer(|| subject.in_hookhost(), &first);
        compare(&ours, &first_answer(|| subject.in_bun(), &first).1);
        time
    });
}

fn first_answer(start: impl FnOnce() -> Process, line: &str) -> (Duration, Value) {
    let (starting, mut process) = timed(start);
    let (answering, answer) = process.ask(line);
    (starting + answering, answer)
}

fn shell_call(command: &str) -> String {
    let call = ToolCall::new("bash", json!({ "command": command }));
    line(&call.in_session("ses_1").with_call_id("call_1").into())
}

#[track_caller]
fn compare(ours: &Value, theirs: &Value) {
    let is_denied = |answer: &Value| answer["decision"] == "deny";
    let is_same = |key: &str| ours[key] == theirs[key];
    assert!(
        is_denied(ours) == is_denied(theirs) && is_same("reason") && is_same("output"),
        "the answers differ\nours: {ours}\nBun's: {theirs}"
    );
}

/// One plugin, in a project and a home for each side, since plugins keep state in both.
struct Subject {
    ours: Project,
    theirs: Project,
    entry: PathBuf,
}

impl Subject {
    fn package(name: &str) -> Self {
        let entry = provided("HOOKHOST_BENCH_PACKAGES").join(name);
        let config = json!({ "plugin": [entry] }).to_string();
        let [ours, theirs] = [(); 2].map(|()| {
            let project = Project::new("", 0);
            fs::write(project.root.join("opencode.json"), &config).unwrap();
            project
        });
        Self {
            ours,
            theirs,
            entry,
        }
    }

    fn own(plugin: &str) -> Self {
        let [ours, theirs] = [(); 2].map(|()| Project::new(plugin, 1));
        let entry = theirs.plugins[0].clone();
        Self {
            ours,
            theirs,
            entry,
        }
    }

    /// The pruner's first call takes seconds, and Bun has no deadline either.
    fn in_hookhost(&self) -> Process {
        Process::replay(&["--hook-timeout", "2m"], &self.ours)
    }

    fn in_bun(&self) -> Process {
        let mut bun = command(provided("HOOKHOST_BENCH_BUN"), &self.theirs);
        Process::start(bun.arg(source("published/peer.ts")).arg(&self.entry))
    }
}

/// A plugin that is running on both sides.
struct Pair {
    ours: Process,
    bun: Process,
    subject: Subject,
}

impl Pair {
    /// Returns once both have answered `first`.
    fn start(subject: Subject, first: &str) -> Self {
        let mut ours = subject.in_hookhost();
        let (_, answer) = ours.ask(first);
        let mut bun = subject.in_bun();
        compare(&answer, &bun.ask(first).1);
        Self { ours, bun, subject }
    }

    /// Our time and answer. Bun's time goes to `<case>/bun`.
    fn ask(&mut self, line: &str, case: &str, series: &Series) -> (Duration, Value) {
        let (ours, (time, theirs)) = (self.ours.ask(line), self.bun.ask(line));
        compare(&ours.1, &theirs);
        series.add(&format!("{case}/bun"), time.as_secs_f64());
        ours
    }
}
