//! How deeply a plugin can recurse, and what happens past that.

use std::thread;

use hookhost::Limits;

use crate::either::{Either, Kind, cases};
use crate::project::Project;

const PRELUDE: &str = "
    const count = (n) => (n === 0 ? 0 : 1 + count(n - 1))
    const walk = (it) => typeof it === 'object'
        ? Object.fromEntries(Object.entries(it).map(([key, value]) => [key, walk(value)])) : it
    const nest = (levels) => { let it = 1; while (levels--) it = { it }; return it }
    const overflows = (run) => {
        try { run() } catch (error) { if (error instanceof RangeError) return; throw error }
        throw 'it returned'
    }";

const AS_IN_NODE: [(&str, &str); 3] = [
    ("stringify", "JSON.stringify(nest(5000))"),
    ("count", "count(11_000)"),
    ("walk", "walk(nest(2500))"),
];

/// Each is the body of a function `f` that runs out of stack.
const RUNAWAYS: [(&str, &str); 11] = [
    ("call", "f() + 1"),
    ("map", "[1].map(f)"),
    ("sort", "[1, 2].sort(f)"),
    ("getter", "({ get it() { return f() } }).it"),
    ("proxy", "new Proxy({}, { get: f }).it"),
    ("regex", "'a'.replace(/(a)+/, f)"),
    ("toJSON", "JSON.stringify({ toJSON: f })"),
    ("reviver", "JSON.parse('1', f)"),
    ("generator", "[...(function* () { yield f() })()]"),
    ("nesting", "JSON.stringify(nest(2e5))"),
    ("op", "Deno.cwd() + f()"),
];

async fn start(kind: Kind) -> (Project, Either) {
    let runaway = |body| format!("const f = () => {body}; overflows(f)");
    let runaways = RUNAWAYS.map(|(name, body)| (name, runaway(body)));
    let runaways = runaways.iter().map(|(name, code)| (*name, &**code));
    let all = Vec::from_iter(runaways.chain(AS_IN_NODE));
    let project = Project::with_plugin("deep", &cases(PRELUDE, &all));
    let mut limits = Limits::default();
    limits.hook_timeout = limits.load_timeout;
    let host = kind.start(&project, limits).await;
    (project, host)
}

async fn assert_all_pass(kind: Kind, cases: &[(&str, &str)]) {
    let (_project, host) = start(kind).await;
    for (name, _) in cases {
        host.assert_passes(name).await;
    }
    host.assert_guarded("deep recursion").await;
}

fn on_a_stack_of(size: usize, cases: &[(&str, &str)]) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let run = || {
        runtime
            .unwrap()
            .block_on(assert_all_pass(Kind::Local, cases))
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(size);
        thread.spawn_scoped(scope, run).unwrap();
    });
}

#[tokio::test]
async fn a_host_recurses_as_deeply_as_node_and_then_throws() {
    assert_all_pass(Kind::Threaded, &[&AS_IN_NODE[..], &RUNAWAYS].concat()).await;
}

#[test]
fn a_local_host_uses_a_large_stack() {
    on_a_stack_of(16 << 20, &[&AS_IN_NODE[..], &RUNAWAYS].concat());
}

#[test]
fn a_local_host_stays_within_a_usual_stack() {
    on_a_stack_of(2 << 20, &RUNAWAYS);
}
