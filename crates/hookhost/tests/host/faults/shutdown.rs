//! Shutdown, whatever the plugins are doing.

use std::time::Duration;

use hookhost::Limits;
use hookhost::hooks::Event;

use crate::either::on_both_hosts;
use crate::project::{Project, eventually, logs};

on_both_hosts! {
    async fn it_drains_events_then_disposes_then_tells_exit_listeners(kind) {
        let id = kind.id("tidy");
        let source = "export default ({ $ }) => {
            process.on('exit', () => console.log('exit'))
            return {
                async event() { await Bun.sleep(50); $`sleep 0.1; echo command`.then(() => {}) },
                dispose: () => console.log('dispose'),
            }
        }";
        let project = Project::with_plugin(&id, source);
        let mut limits = Limits::default();
        limits.shutdown_timeout = Duration::from_secs(60);
        let host = kind.start(&project, limits).await;
        host.drive(host.host().emit(Event::session_idle("s"))).await;
        tokio::join!(host.shutdown(), host.shutdown());
        assert_eq!(logs(&id), ["INFO command", "INFO dispose", "INFO exit"]);
        assert!(host.bash("ls").await.is_deny());
    }

    async fn a_busy_event_does_not_cost_dispose_its_turn(kind) {
        let id = kind.id("turn");
        let source = "export default () => ({ event() { for (;;); }, dispose: () => console.log('disposed') })";
        let project = Project::with_plugin(&id, source);
        let mut limits = Limits::default();
        limits.shutdown_timeout = Duration::from_secs(3);
        let host = kind.start(&project, limits).await;
        host.drive(host.host().emit(Event::session_idle("s"))).await;
        host.shutdown().await;
        assert!(logs(&id).contains(&"INFO disposed".to_owned()), "{:#?}", logs(&id));
    }

    async fn what_it_cuts_short_is_not_said_to_have_timed_out(kind) {
        let mut limits = Limits::default();
        limits.hook_timeout = Duration::from_secs(3600);
        limits.shutdown_timeout = Duration::from_secs(2);
        for (name, hooks) in [
            ("timer", "async event() { setTimeout(() => { for (;;); }); await Bun.sleep(50) }"),
            ("handler", "event() { for (;;); }"),
            ("resumed", "async event() { await Bun.sleep(1); for (;;); }"),
        ] {
            let id = kind.id(&format!("cut-{name}"));
            let project = Project::with_plugin(&id, &format!("export default () => ({{ {hooks} }})"));
            let host = kind.start(&project, limits).await;
            host.host().emit(Event::session_idle("s")).await;
            host.shutdown().await;
            eventually(async || !logs(&id).is_empty()).await;
            let names_shutdown = |line: &String| line.contains("shutdown") || line.contains("shut down");
            assert!(logs(&id).iter().all(names_shutdown), "{:#?}", logs(&id));
        }
    }

    async fn it_does_not_wait_for_a_hooks_deadline(kind) {
        let mut limits = Limits::default();
        limits.hook_timeout = Duration::from_secs(3600);
        limits.shutdown_timeout = Duration::from_millis(300);
        for hooks in [
            "event() { for (;;); }",
            "event: () => new Promise(() => {})",
            "event() { setTimeout(() => { for (;;); }) }",
            "event() { Bun.spawnSync(['sleep', '600']) }",
            "event() { process.on('exit', () => { for (;;); }) }",
            "dispose() { for (;;); }",
            "dispose: () => new Promise(() => {})",
        ] {
            let project = Project::with_plugin("stuck", &format!("export default () => ({{ {hooks} }})"));
            let host = kind.start(&project, limits).await;
            host.drive(host.host().emit(Event::session_idle("s"))).await;
            host.shutdown().await;
            assert!(host.bash("ls").await.is_deny(), "{hooks}");
        }
    }
}
