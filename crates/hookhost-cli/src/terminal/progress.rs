//! Install progress: bars on a terminal, and a log line anywhere else.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use hookhost::npm::Progress;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

static BARS: OnceLock<MultiProgress> = OnceLock::new();

/// A callback that shows the progress of a host's installs.
pub(crate) fn listener() -> impl Fn(Progress) + Send + Sync + 'static {
    let running = Mutex::new(HashMap::new());
    move |progress| {
        let bars = BARS.get_or_init(MultiProgress::new);
        let mut running = running.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Started { subject, .. } if bars.is_hidden() => {
                tracing::info!("installing {subject}");
            }
            Progress::Started { subject, .. } => {
                let bar = bars.add(spinner(&subject));
                bar.enable_steady_tick(Duration::from_millis(80));
                running.insert(subject, bar);
            }
            Progress::Fetched {
                subject,
                done,
                total,
                ..
            } => {
                if let Some(bar) = running.get(&subject) {
                    bar.set_message(format!("{done}/{total} packages"));
                }
            }
            Progress::Finished { subject, .. } => {
                if let Some(bar) = running.remove(&subject) {
                    bar.finish_and_clear();
                }
            }
            _ => {}
        }
    }
}

fn spinner(subject: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner:.cyan} Installing {prefix} {msg:.dim}");
    ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_prefix(super::short_path(Path::new(subject)))
}

/// Hides the bars while `write` uses the terminal.
pub(super) fn suspend<T>(write: impl FnOnce() -> T) -> T {
    match BARS.get() {
        Some(bars) => bars.suspend(write),
        None => write(),
    }
}

/// Erases the bars of installs that were cut short.
pub(crate) fn clear() {
    if let Some(bars) = BARS.get() {
        let _gone = bars.clear();
    }
}
