//! Who is blamed when the heap fills up over many calls.

use hookhost::hooks::{Event, ToolCall};
use hookhost::tools::ToolRequest;
use hookhost::{Host, Limits, Status};
use serde_json::json;

use crate::project::{Project, logs};

const STRING: &str = "'x'.repeat(1e6)";
const OBJECTS: &str = "Array.from({ length: 8000 }, (_, at) => ({ at }))";
const BUFFER: &str = "new Uint8Array(1e6)";

/// It needs more at a time than the leak adds, so it is the one that finds the heap full.
const BUSY: &str = "const check = () => 'y'.repeat(4e6).length";

/// Two guards, of which the one named `name` leaks. `innocent` defines the other's `check`.
struct Pair {
    name: &'static str,
    host: Host,
    _project: Project,
}

impl Pair {
    async fn start(name: &'static str, leaky_hooks: &str, innocent: &str) -> Self {
        let guard = format!(
            "{innocent}\nexport default () => ({{ async 'tool.execute.before'() {{ await check() }} }})"
        );
        let leaky = format!("const kept = []; export default () => ({{ {leaky_hooks} }})");
        let project = Project::with_plugin(&format!("a-beside-{name}"), &guard);
        project.write("large.txt", "z".repeat(1_000_000));
        project.plugin(
            name,
            &leaky.replace("ROOT", &project.root.to_string_lossy()),
        );
        let mut limits = Limits::default();
        limits.max_heap = 64 << 20;
        limits.hook_timeout = limits.load_timeout;
        let host = project.builder().limits(limits).strict(true).build();
        Self {
            name,
            host: host.await.unwrap(),
            _project: project,
        }
    }

    fn restarts(id: &str) -> usize {
        let is_restart = |line: &&String| line.contains("restarting the engine");
        logs(id).iter().filter(is_restart).count()
    }

    /// Acts as an agent would until the leak has forced this many restarts. The other plugin must
    /// neither deny a call nor be blamed.
    async fn leak(&self, command: &str, restarts: usize) {
        let (name, host) = (self.name, &self.host);
        let innocent = format!("a-beside-{name}");
        for _ in 0..100 * restarts {
            let verdict = host.dispatch(&mut ToolCall::bash(command)).await;
            assert_ne!(verdict.by.as_deref(), Some(&*innocent), "{verdict:?}");
            host.emit(Event::new("leak", json!({}))).await;
            let _may_be_missing = host.call_tool(ToolRequest::new("leak", json!({}))).await;
            assert_eq!(Self::restarts(&innocent), 0, "{name}");
            if Self::restarts(name) == restarts {
                return;
            }
        }
        panic!("{name} was not blamed: {:?}", logs(name));
    }
}

fn in_a_hook(value: &str) -> String {
    format!("async 'tool.execute.before'(_, output) {{ kept.push({value}) }}")
}

#[tokio::test]
async fn the_plugin_that_leaks_is_set_aside_and_the_guard_beside_it_is_not() {
    let hooks = format!("event() {{ kept.push({STRING}) }}");
    let pair = Pair::start("leaks-thrice", &hooks, BUSY).await;
    pair.leak("ls", 3).await;
    let statuses = Vec::from_iter(pair.host.plugins().iter().map(|it| it.status));
    assert_eq!(statuses, [Status::Loaded, Status::SetAside]);
    assert!(
        !pair
            .host
            .dispatch(&mut ToolCall::bash("ls"))
            .await
            .is_deny()
    );
}

#[tokio::test]
async fn a_leak_is_found_wherever_it_happens() {
    let timer = format!("new Promise((done) => setTimeout(() => done(void kept.push({STRING}))))");
    #[rustfmt::skip]
    let leaks = [
        ("leaks-objects", in_a_hook(OBJECTS)),
        ("leaks-in-a-tool", format!("tool: {{ leak: {{ execute: () => `${{kept.push({BUFFER})}}` }} }}")),
        ("leaks-in-a-timer", format!("'tool.execute.before': () => {timer}")),
        ("leaks-after-await", in_a_hook(&format!("(await Bun.sleep(1), {STRING})"))),
        ("leaks-files", in_a_hook("await Deno.readTextFile('ROOT/large.txt')")),
    ];
    for (name, hooks) in leaks {
        Pair::start(name, &hooks, BUSY).await.leak("ls", 1).await;
    }
}

#[tokio::test]
async fn a_kept_payload_counts_against_the_plugin_that_keeps_it() {
    let pair = Pair::start("leaks-payloads", &in_a_hook("output.args"), BUSY).await;
    pair.leak(&"x".repeat(1_000_000), 1).await;
}

#[tokio::test]
async fn a_guard_is_not_blamed_for_what_it_frees_or_has_long_held() {
    let table = "new Uint8Array(32e6)";
    #[rustfmt::skip]
    let guards = [
        ("leaks-beside-a-table", format!("const table = {table}; {BUSY}")),
        ("leaks-beside-a-lazy-table", format!("let table; const check = () => (table ??= {table}, 'y'.repeat(3e6))")),
        ("leaks-beside-a-cache", "let cache; const check = () => { cache = new Uint8Array(12e6) }".into()),
        ("leaks-beside-cycles", "const check = () => { const it = { text: 'y'.repeat(3e6) }; it.self = it }".into()),
        ("leaks-beside-a-wait", "const check = async () => { const it = 'y'.repeat(8e6); await Bun.sleep(1); it.length }".into()),
        ("leaks-beside-a-burst", "const check = () => new Uint8Array(30e6).length".into()),
    ];
    for (name, guard) in guards {
        let pair = Pair::start(name, &in_a_hook(STRING), &guard).await;
        pair.leak("ls", 1).await;
    }
}

#[tokio::test]
async fn a_call_that_runs_away_is_blamed_although_another_plugin_holds_more() {
    let runaway = "'tool.execute.before'() { for (const own = []; ; ) own.push('x'.repeat(1e5)) }";
    let guard = "let table; const check = () => { table ??= new Uint8Array(32e6) }";
    Pair::start("runs-away", runaway, guard)
        .await
        .leak("ls", 1)
        .await;
}

#[tokio::test]
async fn garbage_does_not_fill_a_heap_that_is_mostly_in_use() {
    let guard = "const table = new Uint8Array(42e6)
        const check = () => { const it = { table, text: 'y'.repeat(1e6) }; it.self = it }";
    let pair = Pair::start("leaks-nothing", "event() {}", guard).await;
    for _ in 0..100 {
        let verdict = pair.host.dispatch(&mut ToolCall::bash("ls")).await;
        assert!(!verdict.is_deny(), "{verdict:?}");
    }
    assert_eq!(Pair::restarts("a-beside-leaks-nothing"), 0);
}
