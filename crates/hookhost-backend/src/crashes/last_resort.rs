//! The last resort for a panic that has reached C. Rust calls the panic hook once more and then
//! aborts, so the hook never returns: the thread is left behind like one that blocks.

use std::cell::RefCell;
use std::panic::{self, PanicHookInfo};
use std::sync::Once;

use crate::monitor;
use crate::running::RunningIsolate;

thread_local! {
    /// The engine that has this thread to itself.
    static ENGINE: RefCell<Option<RunningIsolate>> = const { RefCell::new(None) };
}

pub(crate) fn watch_this_thread(isolate: RunningIsolate) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if is_about_to_abort(panic) && give_up_engine().is_some() {
                loop {
                    std::thread::park();
                }
            }
            earlier(panic);
        }));
    });
    ENGINE.set(Some(isolate));
}

/// `PanicHookInfo::can_unwind` is not stable yet.
fn is_about_to_abort(panic: &PanicHookInfo) -> bool {
    format!("{panic:?}").contains("can_unwind: false")
}

/// `None` if this thread is not running an engine's JavaScript.
fn give_up_engine() -> Option<()> {
    let engine = ENGINE.try_with(|engine| engine.borrow().clone()).ok()??;
    engine.with(|isolate| monitor::of(isolate).map(|monitor| monitor.on_lost_thread(isolate)))?
}
