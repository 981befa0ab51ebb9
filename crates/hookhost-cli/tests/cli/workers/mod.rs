//! Isolated plugins, in real workers. What the kernel refuses them is tested with the confinement.

mod changes;
mod commands;
mod faults;
mod parity;
mod reload;
mod strangers;

use std::path::Path;
use std::time::Duration;

use hookhost::discovery::Environment;
use hookhost::hooks::ToolCall;
use hookhost::tools::{ToolError, ToolRequest};
use hookhost::{Builder, Grants, Host, Limits, PluginReport, Verdict};
use serde_json::{Value, json};

use crate::project::Project;

const PROGRAM: &str = env!("CARGO_BIN_EXE_hookhost");

/// Opens the C library as `libc`.
const LIBC: &str = r#"const libc = Deno.dlopen("libc.so.6", {
    malloc: { parameters: ["usize"], result: "pointer" },
    memset: { parameters: ["pointer", "i32", "usize"], result: "pointer" },
    sleep: { parameters: ["u32"], result: "u32" },
    write: { parameters: ["i32", "buffer", "usize"], result: "isize" },
}).symbols"#;

fn builder(project: &Project) -> Builder {
    builder_in(&project.dir, project)
}

fn builder_in(directory: &Path, project: &Project) -> Builder {
    Host::builder(directory)
        .environment(Environment::with_home(&project.home))
        .offline(true)
        .worker_program(PROGRAM)
}

/// A host on which every plugin is isolated, and has loaded.
async fn isolated(project: &Project, grants: Grants) -> Host {
    let builder = builder(project).isolate("*", grants).strict(true);
    builder.build().await.unwrap()
}

/// A hook deadline that is short, but that a busy machine still meets.
fn impatient() -> Limits {
    let mut limits = Limits::default();
    limits.hook_timeout = Duration::from_secs(2);
    limits
}

/// A plugin that counts its calls, and runs the case that the command names.
fn cases(prelude: &str, cases: &[(&str, &str)]) -> String {
    let case = |(name, code): &(&str, &str)| format!("{name:?}: async () => {{ {code} }},\n");
    let cases = String::from_iter(cases.iter().map(case));
    format!(
        "{prelude}
        let calls = 0
        const cases = {{ __proto__: null, {cases} }}
        export default () => ({{
            'tool.execute.before': (_, {{ args }}) => (calls++, cases[args.command]?.()),
            tool: {{
                calls: {{ execute: () => String(calls) }},
                run: {{ execute: async ({{ name }}) => String(await cases[name]()) }},
            }},
        }})"
    )
}

async fn bash(host: &Host, command: &str) -> Verdict {
    host.dispatch(&mut ToolCall::bash(command)).await
}

async fn tool(host: &Host, name: &str, args: Value) -> Result<String, ToolError> {
    Ok(host.call_tool(ToolRequest::new(name, args)).await?.output)
}

async fn text_of(host: &Host, name: &str) -> String {
    tool(host, name, json!({})).await.unwrap()
}

fn report(host: &Host, id: &str) -> PluginReport {
    host.plugins().into_iter().find(|it| it.id == id).unwrap()
}

#[track_caller]
fn assert_denied(verdict: &Verdict, by: &str, cause: &str) {
    let is_explained = verdict.reason.as_ref().is_some_and(|it| it.contains(cause));
    assert!(
        verdict.is_deny() && verdict.by.as_deref() == Some(by) && is_explained,
        "expected {by} to deny with {cause:?}, but got {verdict:?}"
    );
}

#[track_caller]
fn assert_passes(verdict: &Verdict) {
    assert!(!verdict.is_deny(), "{verdict:?}");
}

#[track_caller]
fn assert_warns(host: &Host, id: &str, text: &str) {
    let warnings = report(host, id).warnings;
    assert!(
        warnings.iter().any(|it| it.contains(text)),
        "no {text:?} in {warnings:#?}"
    );
}

/// An orphan that has ended stays a zombie where nothing reaps it.
fn is_running(process: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat"));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}
