//! Sends the worker's log to the host.

use std::fmt;
use std::sync::Arc;

use hookhost_bus::shortened;
use hookhost_context::{LOG_TARGET, THROWN_TARGET};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::line::Line;
use crate::wire::{Note, Record, Speaker};

/// The characters of one field.
const LONGEST: usize = 256 << 10;

pub(super) fn forward(line: Arc<Line>) {
    let targets = Targets::new()
        .with_target("hookhost", Level::INFO)
        .with_target(LOG_TARGET, Level::TRACE)
        .with_target(THROWN_TARGET, Level::TRACE);
    let subscriber = tracing_subscriber::registry().with(Forward(line));
    let _already_set = tracing::subscriber::set_global_default(subscriber.with(targets));
}

struct Forward(Arc<Line>);

impl<S: Subscriber> Layer<S> for Forward {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut record = Record {
            speaker: match event.metadata().target() {
                LOG_TARGET => Speaker::Plugin,
                THROWN_TARGET => Speaker::Thrown,
                _ => Speaker::Engine,
            },
            level: event.metadata().level().to_string(),
            ..Record::default()
        };
        event.record(&mut record);
        self.0.tell(&Note::Log(record));
    }
}

impl Visit for Record {
    fn record_str(&mut self, field: &Field, value: &str) {
        let value = shortened(value, LONGEST);
        match field.name() {
            "message" | "error" => self.message = value,
            "extra" => self.extra = Some(value),
            "location" => self.location = Some(value),
            "stack" => self.stack = value,
            "escaped_as" => self.escaped_as = Some(value),
            _ => {}
        }
    }

    fn record_bool(&mut self, _: &Field, is_mistake: bool) {
        self.is_mistake = is_mistake;
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
