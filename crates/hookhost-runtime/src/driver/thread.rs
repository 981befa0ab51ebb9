//! The thread of a [`Runtime`](crate::Runtime).

use std::cell::Cell;
use std::sync::Arc;
use std::task::Context;

use super::{Driver, Inbox};

/// The TypeScript compiler recurses deeply on generated code.
const STACK_SIZE: usize = 64 << 20;

/// `v8x` numbers a thread's native functions in 16 bits and never reuses a number.
/// An engine takes about 4,000, and past the last number such functions silently do nothing.
const MAX_ENGINES: u32 = 7;

thread_local! {
    static ENGINES_STARTED: Cell<u32> = const { Cell::new(0) };
}

/// Whether this thread can start no more engines.
pub(super) fn is_spent() -> bool {
    cfg!(feature = "quickjs") && ENGINES_STARTED.get() >= MAX_ENGINES
}

pub(super) fn count_engine() -> Result<(), String> {
    if is_spent() {
        return Err(format!(
            "one thread can start only {MAX_ENGINES} JavaScript engines, restarts included; \
             use a new thread, or a host with a thread of its own"
        ));
    }
    ENGINES_STARTED.set(ENGINES_STARTED.get() + 1);
    Ok(())
}

pub(super) fn spawn(inbox: &Arc<Inbox>) {
    let own = inbox.clone();
    let thread = std::thread::Builder::new()
        .name("hookhost-engine".into())
        .stack_size(STACK_SIZE);
    if let Err(error) = thread.spawn(move || run(&own)) {
        give_up(inbox, &error);
    }
}

fn run(inbox: &Arc<Inbox>) {
    let runtime = match tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
    {
        Ok(runtime) => runtime,
        Err(error) => return give_up(inbox, &error),
    };
    let served = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        runtime.block_on(async {
            let driver = Driver::new(inbox.clone());
            let serve = |cx: &mut Context<'_>| {
                let closed = driver.poll(cx);
                driver.linger();
                closed
            };
            std::future::poll_fn(serve).await;
        });
    }));
    if served.is_err() {
        give_up(inbox, &"it panicked");
    }
    // A plugin's blocking read must not keep the thread alive.
    runtime.shutdown_background();
}

fn give_up(inbox: &Inbox, cause: &dyn std::fmt::Display) {
    tracing::error!("the JavaScript engine has no thread: {cause}");
    inbox.finish_closing();
}
