//! Random saves, deletions, breakages, sessions and restarts, against a model of who must judge.

use std::fs;

use hookhost::Host;
use hookhost::hooks::Event;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::project::{Project, bash};
use crate::working_tree::guard;

const BROKEN: [&str; 5] = [
    "",
    "export default (",
    "// export default () => ({})",
    "export default () => { throw new Error('no') }",
    "import './absent'; export default () => ({})",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Disk {
    Whole,
    Empty,
    Absent,
    Broken,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Save { by_rename: bool },
    Break(&'static str),
    Delete,
    Config(Disk),
    Session,
    Restart,
}

/// What the docs promise, with no reference to how it is done.
struct Model {
    is_listed: bool,
    /// The number of the guard on disk, if one is there whole.
    saved: Option<usize>,
    exists: bool,
    config: Disk,
    /// Whether the config, as this host last read it whole, lists the guard.
    reading: Option<bool>,
    running: Option<usize>,
    remembered: bool,
    /// Whether some host has left word of what the config lists.
    is_recorded: bool,
}

impl Model {
    fn observe(&mut self) {
        self.reading = match self.config {
            Disk::Whole => Some(true),
            Disk::Empty | Disk::Absent => self.reading.or(Some(false)),
            Disk::Broken => self.reading,
        };
        if self.saved.is_some() && self.reading == Some(true) {
            (self.running, self.remembered) = (self.saved, true);
        }
        if let Some(is_filled) = self.reading {
            self.is_recorded = is_filled;
        }
    }

    fn start_session(&mut self) {
        self.observe();
        if matches!(self.config, Disk::Empty | Disk::Absent) {
            (self.reading, self.running, self.remembered) = (Some(false), None, false);
        } else if !self.is_listed && !self.exists {
            (self.running, self.remembered) = (None, false);
        }
        self.observe();
    }

    fn is_all_well(&self) -> bool {
        self.saved.is_some() && self.config == Disk::Whole
    }
}

async fn start(project: &Project) -> Host {
    let builder = project.builder().remember_guards(true);
    builder.outlast_broken_config().build().await.unwrap()
}

/// Each step comes with whether a call follows it, since a host sees only some states.
async fn play(is_listed: bool, steps: &[(Step, bool)]) {
    const CONFIG: &str = r#"{ "plugin": ["./guards/gate.ts"] }"#;
    let project = Project::new();
    let file = project.root.join(match is_listed {
        true => "guards/gate.ts",
        false => ".opencode/plugins/gate.ts",
    });
    project.write(&file, guard("0"));
    project.write("opencode.json", if is_listed { CONFIG } else { "{}" });
    let mut host = start(&project).await;
    let mut model = Model {
        is_listed,
        saved: Some(0),
        exists: true,
        config: Disk::Whole,
        reading: Some(true),
        running: Some(0),
        remembered: true,
        is_recorded: true,
    };

    for (number, &(step, is_seen)) in (1..).zip(steps) {
        match step {
            Step::Save { by_rename } => {
                let draft = if by_rename {
                    project.home.join("draft")
                } else {
                    file.clone()
                };
                project.write(&draft, guard(&number.to_string()));
                fs::rename(draft, &file).unwrap();
                (model.saved, model.exists) = (Some(number), true);
            }
            Step::Break(text) => {
                project.write(&file, text);
                (model.saved, model.exists) = (None, true);
            }
            Step::Delete => {
                let _already_gone = fs::remove_file(&file);
                (model.saved, model.exists) = (None, false);
            }
            Step::Config(_) if !is_listed => {}
            Step::Config(state) => {
                match state {
                    Disk::Whole => drop(project.write("opencode.json", CONFIG)),
                    Disk::Empty => drop(project.write("opencode.json", "")),
                    Disk::Broken => drop(project.write("opencode.json", &CONFIG[..20])),
                    Disk::Absent => drop(fs::remove_file(project.root.join("opencode.json"))),
                }
                model.config = state;
            }
            Step::Session => {
                host.emit(Event::session_created("s")).await;
                model.start_session();
            }
            Step::Restart => {
                host = start(&project).await;
                (model.running, model.reading) = (None, None);
                model.observe();
            }
        }
        if !is_seen {
            continue;
        }
        let _among_the_notices = host.refresh().await;
        model.observe();

        let (dangerous, harmless) = (bash(&host, "rm").await, bash(&host, "ls").await);
        let at = format!("after step {number}: {:?}", host.notices());
        match model.running {
            Some(version) => {
                assert_eq!(dangerous.reason, Some(version.to_string()), "{at}");
                assert!(!harmless.is_deny(), "{at}");
            }
            None => {
                let is_shut = model.remembered || (model.reading.is_none() && !model.is_recorded);
                assert_eq!(
                    [dangerous.is_deny(), harmless.is_deny()],
                    [is_shut; 2],
                    "{at}"
                );
            }
        }
        if model.remembered {
            assert_eq!(host.notices().is_empty(), model.is_all_well(), "{at}");
        }
    }
}

#[test]
fn a_guard_leaves_only_on_purpose() {
    let configs = [
        Disk::Whole,
        Disk::Whole,
        Disk::Empty,
        Disk::Absent,
        Disk::Broken,
    ];
    let step = prop_oneof![
        3 => any::<bool>().prop_map(|by_rename| Step::Save { by_rename }),
        3 => select(&BROKEN[..]).prop_map(Step::Break),
        2 => Just(Step::Delete),
        3 => select(configs.to_vec()).prop_map(Step::Config),
        1 => Just(Step::Session),
        1 => Just(Step::Restart),
    ];
    let steps = prop::collection::vec((step, prop::bool::weighted(0.8)), 20..30);
    let config = Config {
        cases: 12,
        max_shrink_iters: 30,
        failure_persistence: None,
        ..Config::default()
    };
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let outcome = TestRunner::new_with_rng(config, seeded).run(
        &(any::<bool>(), steps),
        |(is_listed, steps)| {
            runtime.block_on(play(is_listed, &steps));
            Ok(())
        },
    );
    outcome.unwrap();
}
