//! A worker's records in the host's log: always in its plugin's name, and not without end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hookhost_bus::one_line;
use hookhost_context::{Level, Thrown, log, log_thrown};
use parking_lot::Mutex;
use serde_json::Value;

use super::blame::{ends_in_foreign_place, vet_place};
use crate::confinement::{Confinement, Lack};
use crate::wire::{Record, Speaker};

const WINDOW: Duration = Duration::from_secs(10);
const BYTES_IN_A_WINDOW: usize = 8 << 20;
/// What a record counts for, besides its text.
const OVERHEAD: usize = 256;
const MOST_REFUSALS: usize = 32;

pub(super) struct Log {
    plugin: Arc<str>,
    confinement: Confinement,
    /// When the window began, and how many bytes it has had.
    window: Mutex<(Instant, usize)>,
    refusals: Mutex<Vec<String>>,
}

impl Log {
    pub(super) fn new(plugin: Arc<str>, confinement: Confinement) -> Self {
        Self {
            plugin,
            confinement,
            window: Mutex::new((Instant::now(), 0)),
            refusals: Mutex::default(),
        }
    }

    /// Counts a record of this size, and says whether there is room for it.
    pub(super) fn admit(&self, bytes: usize) -> bool {
        let mut window = self.window.lock();
        if window.0.elapsed() >= WINDOW {
            *window = (Instant::now(), 0);
        }
        let before = window.1;
        window.1 = before.saturating_add(bytes + OVERHEAD);
        let fits = window.1 <= BYTES_IN_A_WINDOW;
        drop(window);
        if !fits && before <= BYTES_IN_A_WINDOW {
            let plugin = &*self.plugin;
            tracing::warn!(
                plugin,
                "it logs too much, so its records are dropped for up to {WINDOW:?}"
            );
        }
        fits
    }

    pub(super) fn write(&self, mut record: Record) {
        vet_place(&mut record.message, &self.confinement);
        (record.location).take_if(|it| ends_in_foreign_place(it, &self.confinement));
        let (plugin, message) = (&*self.plugin, record.message.as_str());
        let level = record.level.parse().unwrap_or(Level::INFO);
        match record.speaker {
            Speaker::Plugin => {
                let parse =
                    |text: String| serde_json::from_str(&text).unwrap_or(Value::String(text));
                log(plugin, level, message, record.extra.map(parse).as_ref());
            }
            Speaker::Thrown => log_thrown(
                plugin,
                Thrown {
                    error: message,
                    location: record.location.as_deref(),
                    stack: &record.stack,
                    is_mistake: record.is_mistake,
                    escaped_as: record.escaped_as.as_deref(),
                },
            ),
            Speaker::Engine if level == Level::ERROR => tracing::error!(plugin, "{message}"),
            Speaker::Engine => tracing::warn!(plugin, "{message}"),
        }
        self.explain(message);
    }

    /// Names the grant, if `text` tells of something that the kernel refused.
    pub(super) fn explain(&self, text: &str) {
        if let Some(lack) = self.confinement.lack(text) {
            let what = match &lack {
                Lack::Read(_) | Lack::Write(_) | Lack::ReadOrWrite(_) => "a file",
                Lack::Net => "the network",
                Lack::Freedom => "another process",
                Lack::Unclear => "something",
            };
            self.refuse_once(format!("it was kept from {what}: {lack}"));
        }
    }

    /// Logs a refusal that the plugin could repeat at will, unless that has been done.
    pub(super) fn refuse_once(&self, refusal: String) {
        let refusal = one_line(&refusal);
        if self.remember(&refusal) {
            tracing::warn!(plugin = &*self.plugin, "{refusal}");
        }
    }

    /// Logs a refusal each time.
    pub(super) fn refuse(&self, refusal: &str) {
        let refusal = one_line(refusal);
        self.remember(&refusal);
        if self.admit(refusal.len()) {
            tracing::warn!(plugin = &*self.plugin, "{refusal}");
        }
    }

    fn remember(&self, refusal: &str) -> bool {
        let mut known = self.refusals.lock();
        let is_new = known.len() < MOST_REFUSALS && known.iter().all(|it| it != refusal);
        known.extend(is_new.then(|| refusal.to_owned()));
        is_new
    }

    /// What has been refused so far, each once.
    pub(super) fn refusals(&self) -> Vec<String> {
        self.refusals.lock().clone()
    }
}

/// The refusal of something that only a plugin with `change` may do.
pub(super) fn needs_change(what: impl std::fmt::Display) -> String {
    format!(r#"{what}: the plugin is isolated, and the grant "change": true would allow this"#)
}
