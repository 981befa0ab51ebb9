//! The errors that plugins have thrown, kept so that a message can be shown with its code and stack.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tracing::field::{Field, Visit};

use super::source::Trace;

/// An error is shown soon after it is thrown, or never.
const MOST_KEPT: usize = 256;

/// `None` until a command asks for them.
static KEPT: Mutex<Option<VecDeque<Thrown>>> = Mutex::new(None);

#[derive(Clone, Debug, Default)]
pub(crate) struct Thrown {
    pub(crate) plugin: String,
    pub(crate) message: String,
    pub(crate) location: Option<String>,
    stack: String,
    /// The language or the system raised it, as with a `TypeError`.
    pub(crate) is_mistake: bool,
    /// What the log calls it, if no handler's caller was there to take it.
    pub(crate) escaped_as: Option<String>,
}

impl Thrown {
    /// The error as failures quote it.
    pub(crate) fn text(&self) -> String {
        match &self.location {
            Some(location) => format!("{} (at {location})", self.message),
            None => self.message.clone(),
        }
    }

    /// The latest of `all` that `text` quotes. One message can come from several places.
    pub(crate) fn behind<'a>(text: &str, all: &'a [Self]) -> Option<&'a Self> {
        let ends_it = |it: &&Self| !it.message.is_empty() && text.ends_with(&it.message);
        let quoted = |it: &&Self| it.location.is_some() && text.contains(&it.text());
        (all.iter().rfind(quoted)).or_else(|| all.iter().rfind(ends_it))
    }

    /// What to show below `text`, which tells of this error.
    pub(crate) fn trace(&self, text: &str) -> Trace {
        Trace::new(text, self.location.as_deref(), &self.stack)
    }
}

impl Visit for Thrown {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "thrown_by" => self.plugin = value.into(),
            "error" => self.message = value.into(),
            "location" => self.location = Some(value.into()),
            "stack" => self.stack = value.into(),
            "escaped_as" => self.escaped_as = Some(value.into()),
            _ => {}
        }
    }

    fn record_bool(&mut self, _: &Field, is_mistake: bool) {
        self.is_mistake = is_mistake;
    }

    fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
}

fn kept() -> MutexGuard<'static, Option<VecDeque<Thrown>>> {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Forgets the errors so far, and keeps those that follow.
pub(crate) fn keep() {
    *kept() = Some(VecDeque::new());
}

pub(super) fn add(error: Thrown) {
    if let Some(all) = &mut *kept() {
        if all.len() == MOST_KEPT {
            all.pop_front();
        }
        all.push_back(error);
    }
}

/// Hands over the errors so far.
pub(crate) fn take() -> Vec<Thrown> {
    let all = kept().as_mut().map(std::mem::take);
    all.unwrap_or_default().into()
}

/// The trace of the error that `text` tells of. It is empty unless errors are kept.
pub(crate) fn trace(text: &str) -> Trace {
    let behind = |all: &mut VecDeque<_>| Thrown::behind(text, all.make_contiguous()).cloned();
    let error = kept().as_mut().map(behind);
    error.map_or_else(Trace::default, |it| it.unwrap_or_default().trace(text))
}
