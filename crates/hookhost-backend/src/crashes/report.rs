//! Tells the monitor that the engine cannot go on.

use std::any::Any;

use deno_core::v8;

use crate::monitor;

/// The text that a panic was given.
pub fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| panic.downcast_ref::<&str>().copied())
        .unwrap_or("no message")
}

/// A panic as the cause of a restart. It may have left anything half done.
pub fn panic_cause(panic: &(dyn Any + Send)) -> String {
    format!("the engine panicked ({})", panic_message(panic))
}

/// Reports `cause`, and terminates the running code.
#[cold]
pub(super) fn report_broken(isolate: &mut v8::Isolate, cause: String) {
    if let Some(monitor) = monitor::of(isolate) {
        monitor.on_broken(isolate, cause);
    }
    isolate.terminate_execution();
}
