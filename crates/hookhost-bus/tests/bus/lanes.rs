//! Event handlers that dispatch while other plugins' are being started on other threads.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, OnceLock, mpsc};
use std::time::Duration;

use hookhost_bus::hooks::{Event, ToolCall};
use hookhost_bus::{AsyncHandler, BoxError, Bus, Plugin, Verdict, async_trait};
use serde_json::json;

use crate::bus;

/// Dispatches before its first await, once every other plugin is in its handler too.
struct Dispatches {
    bus: Arc<OnceLock<Bus>>,
    all_started: Arc<Barrier>,
    heard: Arc<AtomicUsize>,
}

#[async_trait]
impl AsyncHandler<Event> for Dispatches {
    async fn handle(&self, _: &mut Event) -> Result<Verdict, BoxError> {
        self.heard.fetch_add(1, SeqCst);
        self.all_started.wait();
        let bus = self.bus.get().unwrap();
        match bus.dispatch(&mut ToolCall::bash("ls")).await.reason {
            Some(reason) => Err(reason.into()),
            None => Ok(Verdict::none()),
        }
    }
}

async fn all_dispatch_at_once(count: usize) {
    let (slot, all_started) = (Arc::new(OnceLock::new()), Arc::new(Barrier::new(count)));
    let plugins: Vec<_> = (0..count)
        .map(|index| {
            let heard = Arc::new(AtomicUsize::new(0));
            Plugin::new(index.to_string())
                .on_async(Dispatches {
                    bus: slot.clone(),
                    all_started: all_started.clone(),
                    heard: heard.clone(),
                })
                .on(move |_: &mut ToolCall| match heard.load(SeqCst) == 1 {
                    true => Verdict::none(),
                    false => Verdict::deny("the hook came before the event"),
                })
        })
        .collect();
    let bus = slot.get_or_init(|| bus(&plugins));
    bus.emit(Event::new("go", json!({}))).await;
    bus.settle().await;
    for plugin in &plugins {
        let stats = bus.stats(plugin.id()).unwrap();
        assert_eq!((stats.calls, stats.errors), (1 + count as u64, 0));
    }
}

#[test]
fn plugins_that_dispatch_from_event_handlers_do_not_wait_for_each_other() {
    for count in [2, 3, 4].repeat(20) {
        let (sender, ended) = mpsc::channel();
        // A deadlocked runtime cannot be dropped, so it gets a thread that can be left behind.
        std::thread::spawn(move || {
            let mut runtime = tokio::runtime::Builder::new_multi_thread();
            let runtime = runtime
                .worker_threads(2 * count)
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(all_dispatch_at_once(count));
            sender.send(()).unwrap();
        });
        ended.recv_timeout(Duration::from_secs(60)).unwrap();
    }
}
