//! What a dispatch may cost, in counts that do not depend on the machine's speed.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::thread;

use hookhost::hooks::{ChatHeaders, Event, FinalToolCall, ShellCommand, ToolCall};
use hookhost::{Plugin, Verdict};
use serde_json::json;

use crate::project::Project;

const GUARD: &str = "export default () => ({ shell: { beforeExecute: command => command.includes('rm') ? 'deny' : 'allow' } })";
const EDIT: &str = "export default () => ({ 'tool.execute.before': async (_, output) => { output.args.command += '!' } })";

/// The Rust allocations of a dispatch, which must finish in one poll, and so on this thread.
fn allocations(dispatch: impl Future<Output = Verdict>) -> u64 {
    let mut dispatch = pin!(dispatch);
    let counted = allocation_counter::measure(|| {
        let polled = dispatch
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()));
        assert!(matches!(polled, Poll::Ready(verdict) if !verdict.is_deny()));
    });
    counted.count_total
}

#[tokio::test]
async fn an_unheard_hook_allocates_nothing_and_stays_on_its_thread() {
    let project = Project::with_plugin("guard", GUARD);
    let (host, local) = (
        project.host().await,
        project.builder().build_local().await.unwrap(),
    );
    let (mut hook, mut event) = (ChatHeaders::new(json!({})), Event::session_idle("s"));
    assert_eq!(allocations(host.dispatch(&mut hook)), 0);
    assert_eq!(allocations(host.dispatch(&mut event)), 0);
    assert_eq!(allocations(local.dispatch(&mut hook)), 0);
}

#[tokio::test]
async fn rust_handlers_allocate_nothing_and_start_no_engine() {
    let project = Project::new();
    let plugin = |number: u32| {
        Plugin::new(number.to_string()).on(|call: &mut ToolCall| assert_eq!(call.tool(), "bash"))
    };
    let host = (0..10)
        .map(plugin)
        .fold(project.builder(), hookhost::Builder::plugin)
        .build()
        .await
        .unwrap();
    let mut call = ToolCall::bash("ls");
    let _sets_up_this_thread = allocations(host.dispatch(&mut call));
    assert_eq!(allocations(host.dispatch(&mut call)), 0);
    assert_eq!(host.plugins()[9].stats.calls, 2);
    // An engine writes its compiled code there as it starts.
    assert!(!project.home.join(".cache/hookhost").exists());
}

#[tokio::test]
async fn a_local_call_is_one_poll_and_a_bounded_number_of_allocations() {
    // Most are the backend's: it boxes every handle.
    for (source, copies, most) in [(GUARD, 1, 5), (EDIT, 1, 17), (EDIT, 10, 89)] {
        let project = Project::new();
        for copy in 0..copies {
            project.plugin(&format!("p{copy}"), source);
        }
        let local = project.builder().build_local().await.unwrap();
        let _warms_up = allocations(local.dispatch(&mut ToolCall::bash("ls")));
        let count = allocations(local.dispatch(&mut ToolCall::bash("ls")));
        assert!(
            count <= most,
            "{count} allocations for {copies} of {source}"
        );
    }
}

#[tokio::test]
async fn a_host_crosses_once_however_many_plugins_and_stages_there_are() {
    let project = Project::with_plugin("guard", GUARD);
    for copy in 0..10 {
        project.plugin(&format!("edit{copy}"), EDIT);
    }
    let threads = Arc::new(Mutex::new(Vec::new()));
    let note =
        |threads: Arc<Mutex<Vec<_>>>| move || threads.lock().unwrap().push(thread::current().id());
    let (first, second, third) = (
        note(threads.clone()),
        note(threads.clone()),
        note(threads.clone()),
    );
    let between = Plugin::new("between")
        .on(move |_: &mut ToolCall| first())
        .on(move |_: &mut ShellCommand| second())
        .on(move |_: &mut FinalToolCall| third());
    let host = project.builder().plugin(between).build().await.unwrap();

    let (mut call, mut waits) = (ToolCall::bash("ls"), 0);
    let mut dispatch = pin!(host.dispatch(&mut call));
    let verdict = std::future::poll_fn(|cx| {
        let polled = dispatch.as_mut().poll(cx);
        waits += u32::from(polled.is_pending());
        polled
    });
    assert!(!verdict.await.is_deny());
    assert!(waits <= 1, "it waited {waits} times");
    let threads = threads.lock().unwrap();
    assert!(
        threads.len() == 3
            && threads
                .iter()
                .all(|thread| *thread == threads[0] && *thread != thread::current().id())
    );
}

#[tokio::test]
async fn asking_a_healthy_host_for_notices_allocates_nothing() {
    let project = Project::with_plugin("guard", GUARD);
    let host = project.plugin("edit", EDIT).host().await;
    let counted = allocation_counter::measure(|| assert!(host.notices().is_empty()));
    assert_eq!(counted.count_total, 0);
}
