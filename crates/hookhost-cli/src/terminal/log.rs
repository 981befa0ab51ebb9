//! Log records: shown on stderr, unless a command diverts those about plugins.

use std::fmt;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use console::Style;
use hookhost::context::{LOG_TARGET, THROWN_TARGET};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::thrown::{self, Thrown};
use super::{block, note, plain};

type Sink = Arc<dyn Fn(Record) + Send + Sync>;

static SHOWN: OnceLock<LevelFilter> = OnceLock::new();
static SINK: RwLock<Option<Sink>> = RwLock::new(None);

/// One record, of a plugin or of the host.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) level: Level,
    /// The plugin that made it, or that it is about.
    pub(crate) plugin: Option<String>,
    /// Whether these are the plugin's own words.
    pub(crate) is_by_plugin: bool,
    pub(crate) message: String,
    /// The other fields, as text.
    pub(crate) details: Vec<String>,
}

impl Record {
    /// The message and its details.
    pub(crate) fn text(&self) -> String {
        let details = self.details.iter();
        details.fold(self.message.clone(), |text, detail| {
            format!("{text} {detail}")
        })
    }

    /// Writes the record to stderr, if the log level lets it through.
    pub(crate) fn show(&self) {
        if SHOWN.get().is_some_and(|shown| self.level > *shown) {
            return;
        }
        let colour = match self.level {
            Level::ERROR => Style::new().red().bold(),
            Level::WARN => Style::new().yellow(),
            Level::INFO => Style::new().cyan(),
            _ => Style::new().dim(),
        };
        let level = self.level.as_str().to_lowercase();
        let level = colour.for_stderr().apply_to(level);
        let plugin = self.plugin.as_ref().map(|id| format!("[{}] ", plain(id)));
        let mut text = block(self.text(), 6);
        if self.level == Level::ERROR {
            let trace = thrown::trace(&self.message).lines();
            text.extend(trace.iter().map(|line| format!("\n      {line}")));
        }
        note(format_args!(
            "{level:5} {}{text}",
            plugin.unwrap_or_default()
        ));
    }
}

impl Visit for Record {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "message" => value.clone_into(&mut self.message),
            "plugin" => self.plugin = Some(value.to_owned()),
            "extra" => self.details.push(value.to_owned()),
            name => self.details.push(format!("{name}={value}")),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

struct Logger;

impl<S: Subscriber> Layer<S> for Logger {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if event.metadata().target() == THROWN_TARGET {
            let mut error = Thrown::default();
            event.record(&mut error);
            return thrown::add(error);
        }
        let mut record = Record {
            level: *event.metadata().level(),
            plugin: None,
            is_by_plugin: event.metadata().target() == LOG_TARGET,
            message: String::new(),
            details: Vec::new(),
        };
        event.record(&mut record);
        let sink = SINK.read().unwrap_or_else(PoisonError::into_inner).clone();
        match sink.filter(|_| record.plugin.is_some()) {
            Some(sink) => sink(record),
            None => record.show(),
        }
    }
}

/// Shows records of `level` and above from now on.
pub(crate) fn init(level: LevelFilter) {
    let level = *SHOWN.get_or_init(|| level);
    // What a sink hears must not depend on what is shown.
    let targets = Targets::new()
        .with_target("hookhost", level.max(LevelFilter::WARN))
        .with_target(LOG_TARGET, LevelFilter::TRACE)
        .with_target(THROWN_TARGET, LevelFilter::TRACE);
    let subscriber = tracing_subscriber::registry().with(Logger).with(targets);
    let _already_set = tracing::subscriber::set_global_default(subscriber);
}

/// Sends every record of or about a plugin to `sink` in place of stderr, until the guard is dropped.
pub(crate) fn divert(sink: impl Fn(Record) + Send + Sync + 'static) -> Diversion {
    set_sink(Some(Arc::new(sink)));
    Diversion(())
}

#[must_use]
pub(crate) struct Diversion(());

impl Drop for Diversion {
    fn drop(&mut self) {
        set_sink(None);
    }
}

fn set_sink(sink: Option<Sink>) {
    *SINK.write().unwrap_or_else(PoisonError::into_inner) = sink;
}
