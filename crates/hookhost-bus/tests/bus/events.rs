//! The event queue.

use std::sync::{Arc, Mutex, OnceLock};

use futures::FutureExt;
use hookhost_bus::hooks::{Event, ToolCall};
use hookhost_bus::{AsyncHandler, BoxError, Bus, Plugin, Settings, Verdict, async_trait};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::{bus, bus_with};

fn numbered(number: u64) -> Event {
    Event::new("numbered", json!(number))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plugin_hears_its_events_in_order_and_before_its_next_hook() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let (record, check) = (heard.clone(), heard.clone());
    let bus = bus(&[
        Plugin::new("fails").on(|_: &mut Event| Err::<(), _>("no")),
        Plugin::new("p")
            .on(move |event: &mut Event| {
                record
                    .lock()
                    .unwrap()
                    .push(event.properties().as_u64().unwrap())
            })
            .on(move |_: &mut ToolCall| Verdict::ask(check.lock().unwrap().len().to_string())),
    ]);
    for number in 1..=2000 {
        bus.emit(numbered(number)).await;
        if number % 7 == 0 {
            assert_eq!(
                bus.dispatch(&mut ToolCall::bash("ls")).await.reason,
                Some(number.to_string())
            );
        }
    }
    bus.settle().await;
    assert!(heard.lock().unwrap().iter().copied().eq(1..=2000));
    assert_eq!(bus.stats("fails").unwrap().errors, 2000);
}

fn with_room_for(events: usize, handler: impl AsyncHandler<Event>) -> Bus {
    let mut settings = Settings::new("/project");
    settings.limits.max_queued_events = events;
    bus_with(settings, &[Plugin::new("p").on_async(handler)])
}

struct Gated(Arc<Semaphore>);

#[async_trait]
impl AsyncHandler<Event> for Gated {
    async fn handle(&self, _: &mut Event) -> Result<Verdict, BoxError> {
        self.0.acquire().await?.forget();
        Ok(Verdict::none())
    }
}

#[tokio::test]
async fn a_sender_waits_only_when_the_queue_is_full() {
    let gate = Arc::new(Semaphore::new(0));
    let bus = with_room_for(2, Gated(gate.clone()));
    assert_eq!(
        [1, 2, 3].map(|number| bus.emit(numbered(number)).now_or_never().is_some()),
        [true, true, false]
    );
    gate.add_permits(3);
    bus.emit(numbered(3)).await;
    bus.settle().await;
    assert_eq!(bus.stats("p").unwrap().calls, 3);
}

struct CountsDown(Arc<OnceLock<Bus>>);

#[async_trait]
impl AsyncHandler<Event> for CountsDown {
    async fn handle(&self, event: &mut Event) -> Result<Verdict, BoxError> {
        if let Some(next) = event
            .properties()
            .as_u64()
            .and_then(|number| number.checked_sub(1))
        {
            self.0
                .get()
                .unwrap()
                .emit(numbered(next))
                .now_or_never()
                .ok_or("it had to wait")?;
        }
        Ok(Verdict::none())
    }
}

#[tokio::test]
async fn an_event_from_a_handler_never_waits() {
    let slot = Arc::new(OnceLock::new());
    let bus = slot.get_or_init(|| with_room_for(1, CountsDown(slot.clone())));
    bus.emit(numbered(5)).await;
    bus.settle().await;
    let stats = bus.stats("p").unwrap();
    assert_eq!((stats.calls, stats.errors), (6, 0));
}
