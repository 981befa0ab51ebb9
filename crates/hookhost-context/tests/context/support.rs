//! What the test modules share.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tracing::Level;

struct Sink(Arc<Mutex<Vec<u8>>>);

impl io::Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The records that plugins make during `work`, each as `LEVEL message fields`.
pub(crate) fn records(work: impl FnOnce()) -> Vec<String> {
    // With a single scoped subscriber, `tracing` lets other threads decide for good that a call site is off.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let text = Arc::new(Mutex::new(Vec::new()));
    let shared = Arc::clone(&text);
    let subscriber = tracing_subscriber::fmt()
        .with_writer(move || Sink(Arc::clone(&shared)))
        .with_max_level(Level::TRACE)
        .with_ansi(false)
        .without_time();
    tracing::subscriber::with_default(subscriber.finish(), work);
    let text = String::from_utf8(text.lock().clone()).unwrap();
    text.lines()
        .filter_map(|line| line.trim_start().split_once(" hookhost::plugin:"))
        .map(|(level, rest)| format!("{level}{rest}"))
        .collect()
}
