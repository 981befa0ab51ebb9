//! The last resort for a panic that has reached C. Rust calls the panic hook once more and then
//! aborts, so the hook never returns: the thread is left behind like one that blocks.

use std::cell::RefCell;
use std::panic::{self, PanicHookInfo};
use std::rc::{Rc, Weak};
use std::sync::Once;

use deno_core::v8;

use crate::vm::sentry;
use crate::vm::state::State;

thread_local! {
    /// The engine that has this thread to itself.
    static ENGINE: RefCell<Option<(Weak<State>, v8::UnsafeRawIsolatePtr)>> =
        const { RefCell::new(None) };
}

pub(super) fn watch_this_thread(isolate: &v8::Isolate, state: &Rc<State>) {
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
    // SAFETY: the pointer is used only while a slice of this isolate runs.
    let isolate = unsafe { isolate.as_raw_isolate_ptr() };
    ENGINE.set(Some((Rc::downgrade(state), isolate)));
}

/// `PanicHookInfo::can_unwind` is not stable yet.
fn is_about_to_abort(panic: &PanicHookInfo) -> bool {
    format!("{panic:?}").contains("can_unwind: false")
}

/// `None` if this thread is not running an engine's JavaScript.
fn give_up_engine() -> Option<()> {
    let (state, isolate) = ENGINE.try_with(|engine| engine.borrow().clone()).ok()??;
    let state = state.upgrade().filter(|state| state.watch.is_in_slice())?;
    // SAFETY: a slice runs, so the isolate is alive and entered.
    let mut isolate = unsafe { v8::Isolate::from_raw_isolate_ptr(isolate) };
    let culprit = sentry::culprit(&mut isolate, &state);
    state.watch.abandon_crashed(&state.shared, culprit);
    Some(())
}
