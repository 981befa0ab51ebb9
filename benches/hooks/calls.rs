//! The cost of one dispatch, through the public API with the default deadlines on. Payloads are
//! built outside the timed part, on both sides, and every answer is checked.

use std::hint::black_box;
use std::time::{Duration, Instant};

use hookhost::hooks::{ChatHeaders, ToolCall};
use hookhost::{Decision, Host, LocalHost, Object, Payload, Plugin, Verdict};
use serde_json::json;
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};

use crate::fixtures::{Project, history, tool_call};
use crate::measure::{Bench, Pace, timed};
use crate::sidecar::Sidecar;

/// Calls that take nanoseconds are timed this many at once.
const BATCH: u32 = 1000;

/// One plugin file in some number of copies, a payload for it, and how to tell that it ran.
#[derive(Clone, Copy)]
struct Workload {
    plugin: &'static str,
    copies: usize,
    payload: fn() -> Payload,
    ran: fn(&Object, usize) -> bool,
}

const GUARD: Workload = Workload {
    plugin: "guard",
    copies: 1,
    payload: || tool_call().into(),
    ran: |answer, _| answer["decision"] == "allow",
};
const EDIT: Workload = Workload {
    plugin: "edit",
    ran: |output, copies| {
        output["args"]["command"]
            .as_str()
            .unwrap()
            .matches(" -v")
            .count()
            == copies
    },
    ..GUARD
};
const COMPUTE: Workload = Workload {
    plugin: "compute",
    ran: |output, _| output["args"]["hash"].is_number(),
    ..GUARD
};
const TRANSFORM: Workload = Workload {
    plugin: "transform",
    copies: 10,
    payload: || history(1_000_000).into(),
    ran: |output, copies| {
        output["messages"].as_array().unwrap().last().unwrap()["parts"][copies].is_object()
    },
};

pub(crate) fn run(bench: &mut Bench) {
    unheard(bench);
    rust_handlers(bench);
    bench.both_paces("thread/bare", bare_thread, |(runtime, sender)| {
        runtime.block_on(async {
            let (start, (reply, answer)) = (Instant::now(), oneshot::channel());
            sender.send(reply).unwrap();
            answer.await.unwrap();
            start.elapsed()
        })
    });
    for (name, workload) in [
        ("guard", GUARD),
        ("edit", EDIT),
        ("ten", Workload { copies: 10, ..EDIT }),
    ] {
        bench.both_paces(
            &format!("{name}/local"),
            || Ours::local(workload),
            |ours| ours.call(),
        );
        bench.both_paces(
            &format!("{name}/host"),
            || Ours::threaded(workload),
            |ours| ours.call(),
        );
        bench.both_paces(
            &format!("{name}/isolated"),
            || Ours::isolated(workload),
            |ours| ours.call(),
        );
        bench.both_paces(
            &format!("{name}/bun"),
            || Theirs::new(workload),
            Theirs::call,
        );
    }
    for (name, workload) in [("transform", TRANSFORM), ("compute", COMPUTE)] {
        bench.case(
            &format!("{name}/local"),
            Pace::Slow,
            || Ours::local(workload),
            |ours, _| ours.call(),
        );
        bench.case(
            &format!("{name}/bun"),
            Pace::Slow,
            || Theirs::new(workload),
            |theirs, _| theirs.call(),
        );
    }
    let hundred = Workload {
        copies: 100,
        ..EDIT
    };
    bench.case(
        "hundred/local",
        Pace::BackToBack,
        || Ours::local(hundred),
        |ours, _| ours.call(),
    );
    let tenth = Workload {
        payload: || history(100_000).into(),
        ..TRANSFORM
    };
    bench.case(
        "transform/tenth",
        Pace::Slow,
        || Ours::local(tenth),
        |ours, _| ours.call(),
    );
}

pub(crate) fn runtime() -> Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
}

/// The least that crossing to a thread with an event loop and back can cost.
fn bare_thread() -> (Runtime, mpsc::UnboundedSender<oneshot::Sender<()>>) {
    let (sender, mut receiver) = mpsc::unbounded_channel::<oneshot::Sender<()>>();
    std::thread::spawn(move || {
        runtime().block_on(async {
            while let Some(reply) = receiver.recv().await {
                reply.send(()).unwrap();
            }
        });
    });
    (runtime(), sender)
}

enum AnyHost {
    Local(LocalHost),
    Threaded(Host),
}

struct Ours {
    host: AnyHost,
    runtime: Runtime,
    workload: Workload,
    _project: Project,
}

impl Ours {
    fn local(workload: Workload) -> Self {
        Self::new(workload, async |project| {
            AnyHost::Local(project.builder().build_local().await.unwrap())
        })
    }

    fn threaded(workload: Workload) -> Self {
        Self::new(workload, async |project| {
            AnyHost::Threaded(project.builder().build().await.unwrap())
        })
    }

    fn isolated(workload: Workload) -> Self {
        Self::new(workload, async |project| {
            AnyHost::Threaded(project.isolating_builder().build().await.unwrap())
        })
    }

    fn new(workload: Workload, build: impl AsyncFnOnce(&Project) -> AnyHost) -> Self {
        let (runtime, project) = (runtime(), Project::new(workload.plugin, workload.copies));
        Self {
            host: runtime.block_on(build(&project)),
            runtime,
            workload,
            _project: project,
        }
    }

    fn call(&self) -> Duration {
        let mut payload = (self.workload.payload)();
        let (time, verdict) = self.runtime.block_on(async {
            let start = Instant::now();
            let verdict = match &self.host {
                AnyHost::Local(host) => host.dispatch(&mut payload).await,
                AnyHost::Threaded(host) => host.dispatch(&mut payload).await,
            };
            (start.elapsed(), verdict)
        });
        let mut answer = payload.into_output();
        answer.insert("decision".into(), verdict.decision.as_str().into());
        assert!(
            (self.workload.ran)(&answer, self.workload.copies),
            "{verdict:?}"
        );
        time
    }
}

struct Theirs {
    sidecar: Sidecar,
    workload: Workload,
    _project: Project,
}

impl Theirs {
    fn new(workload: Workload) -> Self {
        let project = Project::new(workload.plugin, workload.copies);
        let mut theirs = Self {
            sidecar: Sidecar::start(&project),
            workload,
            _project: project,
        };
        // Lets it start, and its JIT see the code.
        let warming = Instant::now();
        while warming.elapsed() < Duration::from_millis(300) {
            theirs.call();
        }
        theirs
    }

    fn call(&mut self) -> Duration {
        let payload = (self.workload.payload)();
        let (time, answer) = timed(|| self.sidecar.call(&payload));
        assert!((self.workload.ran)(&answer, self.workload.copies));
        time
    }
}

fn unheard(bench: &mut Bench) {
    bench.case(
        "unheard/host",
        Pace::BackToBack,
        || Ours::threaded(GUARD),
        |ours, _| {
            let AnyHost::Threaded(host) = &ours.host else {
                unreachable!()
            };
            let mut hook = ChatHeaders::new(json!({}));
            let (time, ()) = timed(|| {
                ours.runtime.block_on(async {
                    for _ in 0..BATCH {
                        assert_eq!(
                            black_box(host).dispatch(&mut hook).await.decision,
                            Decision::None
                        );
                    }
                });
            });
            time / BATCH
        },
    );
}

fn rust_handlers(bench: &mut Bench) {
    type Handler = Box<dyn Fn(&mut ToolCall) -> Option<Verdict> + Send + Sync>;
    fn handlers() -> impl Iterator<Item = Handler> {
        let forbidden = [
            "rm -rf",
            "--force",
            "drop table",
            "mkfs",
            "shutdown",
            "sudo ",
            "chmod 777",
            "dd if=",
            "| sh",
            "kill -9",
        ];
        forbidden.into_iter().map(|text| -> Handler {
            Box::new(move |call| {
                let command = call.text_arg("command").filter(|_| call.tool() == "bash")?;
                command.contains(text).then(|| Verdict::deny(text))
            })
        })
    }

    bench.case(
        "rust/loop",
        Pace::BackToBack,
        || handlers().collect::<Vec<_>>(),
        |handlers, _| {
            let mut call = tool_call();
            let denies = |_| {
                black_box(&*handlers)
                    .iter()
                    .find_map(|handler| handler(&mut call))
                    .is_some()
            };
            let (time, denied) = timed(|| (0..BATCH).any(denies));
            assert!(!denied);
            time / BATCH
        },
    );

    let set_up = || {
        let (runtime, project) = (runtime(), Project::new("", 0));
        let plugins = handlers()
            .enumerate()
            .map(|(number, handler)| Plugin::new(number.to_string()).on(handler));
        (
            runtime
                .block_on(
                    plugins
                        .fold(project.builder(), |builder, plugin| builder.plugin(plugin))
                        .build(),
                )
                .unwrap(),
            runtime,
        )
    };
    bench.case(
        "rust/host",
        Pace::BackToBack,
        set_up,
        |(host, runtime), _| {
            let mut call = tool_call();
            let (time, ()) = timed(|| {
                runtime.block_on(async {
                    for _ in 0..BATCH {
                        assert!(!host.dispatch(&mut call).await.is_deny());
                    }
                });
            });
            time / BATCH
        },
    );
}
