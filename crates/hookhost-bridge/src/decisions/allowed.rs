//! Agents send one call through several events: as a call and then as a request for permission, or
//! under a general name and then a particular one. The allowance that the first used covers the rest.
//!
//! Later events often lack the call's id and part of its input, so they are known by their subject.

use std::time::{Duration, Instant};

use hookhost::permission_for;
use parking_lot::Mutex;
use serde_json::Value;

use super::{Action, Step};

/// An agent sends the events of one call without asking the user in between.
const WINDOW: Duration = Duration::from_secs(60);

/// The calls that an allowance has just let through.
#[derive(Default)]
pub(super) struct Allowed(Mutex<Vec<Call>>);

struct Call {
    allowance: String,
    at: Instant,
    /// As it came, and as plugins rewrote it.
    forms: Vec<Action>,
    /// The events that have come for it.
    events: Vec<&'static str>,
}

impl Allowed {
    pub(super) fn add(&self, allowance: String, action: Action, rewritten: Option<Action>) {
        if action.step == Step::Call {
            self.0.lock().push(Call {
                allowance,
                at: Instant::now(),
                events: vec![action.event],
                forms: Vec::from_iter([action].into_iter().chain(rewritten)),
            });
        }
    }

    /// The allowance of the call that `action` continues. It must hear of every action: an event
    /// that comes a second time, or a result, means that the call is over.
    pub(super) fn continued_by(&self, action: &Action) -> Option<String> {
        let mut calls = self.0.lock();
        calls.retain(|call| call.at.elapsed() < WINDOW);
        let is_it = |call: &Call| call.forms.iter().any(|form| is_alike(form, action));
        let index = calls.iter().position(is_it)?;
        let call = &mut calls[index];
        // One call can need several permissions.
        let may_recur = action.step == Step::Permission && has_same_id(&call.forms[0], action);
        if action.step == Step::Result || (call.events.contains(&action.event) && !may_recur) {
            calls.remove(index);
            return None;
        }
        call.events.push(action.event);
        Some(call.allowance.clone())
    }
}

fn is_alike(first: &Action, next: &Action) -> bool {
    if (first.agent, &first.session) != (next.agent, &next.session) {
        return false;
    }
    if first.call_id.is_some() && next.call_id.is_some() && first.event != next.event {
        return has_same_id(first, next);
    }
    let [one, other] = [first, next].map(|it| it.tool.as_deref().map(permission_for));
    match (&first.subject, &next.subject) {
        (None, None) => next.content != Value::Null && first.content == next.content,
        (subject, next_subject) => one == other && subject == next_subject,
    }
}

fn has_same_id(first: &Action, next: &Action) -> bool {
    first.call_id.is_some() && first.call_id == next.call_id
}
