//! Stops the one piece of JavaScript that is out of time, and nothing else.
//!
//! The interrupt handler runs on the engine's thread, in the middle of whatever is running, and
//! reads from the async context whose code that is. Termination is a flag that fails all JavaScript
//! until it is lifted, so other plugins' microtasks are run first, and it is lifted as soon as the
//! culprit has unwound.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use deno_core::url::Url;
use deno_core::v8;
use hookhost_backend::{Monitor, Shortage, Worker, critical_section};

use super::built_ins::{self, Blame};
use super::interrupter::HeapFiller;
use super::state::{Slice, State, deadline};
use crate::ids::{CallId, InstanceId, PluginCall};

/// A slice younger than this is not looked at.
pub(super) const LONG_SLICE: Duration = Duration::from_millis(20);
/// How long a cancelled task may keep the engine to itself, where it cannot see its signal.
const CANCEL_GRACE: Duration = Duration::from_millis(250);
/// Code that survives this many terminations in one slice is stopped by a restart.
const MAX_KILLS: usize = 64;
/// Where `js/host/owner.js` puts the plugin's number in an async context.
pub(crate) const INSTANCE_KEY: &str = "hookhostInstance";

impl Monitor for State {
    fn on_interrupt(&self, isolate: &mut v8::Isolate) {
        if self.interrupter.lift(isolate) {
            return;
        }
        let now = Instant::now();
        if self.fatal.get().is_some() {
            isolate.terminate_execution();
            return;
        }
        if isolate.is_execution_terminating() {
            // Otherwise it is the `timeout` of `node:vm`, which lifts it again.
            if self.interrupter.heap_filler.get().is_some()
                || self.activity.terminated.load(Ordering::Acquire)
            {
                self.mark_broken(culprit(isolate, self), self.termination_cause());
            }
            return;
        }
        if now - self.slice.get().started < LONG_SLICE {
            return;
        }
        v8::scope!(let scope, isolate);
        let context = v8::Local::new(scope, &self.context);
        let scope = &mut v8::ContextScope::new(scope, context);
        let owner = current_owner(scope).or(self.loading.get());
        self.activity.running.set(owner);
        if is_out_of_time(self, owner, now) && !critical_section::is_in_progress(now) {
            kill(scope, self, owner, now);
        }
    }

    /// The async context is only kept, and read once there is room.
    fn on_full_heap(&self, isolate: &mut v8::Isolate, shortage: Shortage) {
        // From now on the termination is the heap's, and must not be lifted.
        self.interrupter.terminating.set(false);
        v8::scope!(let scope, isolate);
        let context = v8::Local::new(scope, &self.context);
        let scope = &v8::ContextScope::new(scope, context);
        self.interrupter.heap_filler.get_or_init(|| {
            let context = scope.get_continuation_preserved_embedder_data();
            match self.growth.other_culprit(shortage) {
                Some(instance) => HeapFiller::Earlier(instance),
                None => HeapFiller::Running(v8::Global::new(scope, context)),
            }
        });
    }

    fn is_crowded_out(&self, shortage: Shortage) -> bool {
        self.growth.is_crowded_out(shortage)
    }

    /// One that fails to load stays broken for every plugin.
    fn before_builtin_loads(&self, scope: &mut v8::PinScope) {
        built_ins::restore(scope, self, Blame::Unknown);
    }

    /// A termination that is in force is the deeper cause.
    fn on_broken(&self, isolate: &mut v8::Isolate, cause: String) {
        let was_stopped = self.interrupter.terminating.replace(false);
        let cause = match isolate.is_execution_terminating() {
            true if was_stopped => "it timed out in the engine's own code".into(),
            true => self.termination_cause(),
            false => cause,
        };
        self.mark_broken(culprit(isolate, self), cause);
    }

    fn on_lost_thread(&self, isolate: &mut v8::Isolate) {
        (self.activity).abandon_crashed(&self.control, culprit(isolate, self));
    }
}

/// Who has broken the engine: whoever filled the heap, or else the code that is running.
fn culprit(isolate: &mut v8::Isolate, state: &State) -> Option<PluginCall> {
    v8::scope!(let scope, isolate);
    let context = v8::Local::new(scope, &state.context);
    let scope = &mut v8::ContextScope::new(scope, context);
    let owner = match state.interrupter.heap_filler.get() {
        Some(HeapFiller::Running(context)) => owner_in(scope, v8::Local::new(scope, context)),
        Some(&HeapFiller::Earlier(instance)) => Some(PluginCall {
            instance,
            call: CallId::NONE,
        }),
        None => current_owner(scope),
    };
    owner
        .or(state.loading.get())
        .or(state.activity.running.get())
}

/// Ends the engine after a slice that the heap or the watchdog has terminated.
#[cold]
pub(super) fn mark_terminated(worker: &mut Worker, state: &State) {
    let owner = match state.interrupter.heap_filler.get() {
        Some(_) => (worker.enter(|runtime| culprit(runtime.v8_isolate(), state))).unwrap_or(None),
        None => state.activity.running.get(),
    };
    state.mark_broken(owner, state.termination_cause());
}

/// The URL that the running plugin was loaded by.
pub(crate) fn running_entry(scope: &v8::PinScope) -> Option<Url> {
    let state = scope.get_slot::<Rc<State>>()?;
    let owner = current_owner(scope).or(state.loading.get())?;
    Some(state.instances.borrow().get(&owner.instance)?.entry.clone())
}

pub(crate) fn current_owner(scope: &v8::PinScope) -> Option<PluginCall> {
    owner_in(scope, scope.get_continuation_preserved_embedder_data())
}

/// Reads the keys that `js/host/owner.js` puts in an async context.
fn owner_in(scope: &v8::PinScope, context: v8::Local<v8::Value>) -> Option<PluginCall> {
    let context = context.try_cast::<v8::Object>().ok()?;
    let number = |key| {
        let value = context.get(scope, v8::String::new(scope, key)?.into())?;
        value.is_number().then(|| value.uint32_value(scope))?
    };
    Some(PluginCall {
        instance: InstanceId(number(INSTANCE_KEY)?),
        call: CallId(number("hookhostCall")?),
    })
}

/// The name of the plugin whose code is running.
pub(crate) fn running_plugin(isolate: &mut v8::Isolate) -> Option<Arc<str>> {
    let state = isolate.get_slot::<Rc<State>>()?.clone();
    v8::scope!(let scope, isolate);
    let context = v8::Local::new(scope, &state.context);
    let owner = current_owner(&v8::ContextScope::new(scope, context)).or(state.loading.get());
    let registry = state.control.registry.lock();
    Some(registry.name(owner.map(|owner| owner.instance)))
}

/// Whether the running code is out of time. Native code that waits asks this, since no interrupt
/// can reach it. Asking also tells the watchdog who is running.
pub(crate) fn is_overdue(scope: &mut v8::PinScope, state: &State) -> bool {
    let owner = current_owner(scope).or(state.loading.get());
    state.activity.running.set(owner);
    scope.is_execution_terminating() || is_out_of_time(state, owner, Instant::now())
}

fn is_out_of_time(state: &State, owner: Option<PluginCall>, now: Instant) -> bool {
    if state.interrupter.killed.borrow().contains(&owner) {
        return true;
    }
    if must_yield_to_shutdown(state, now) {
        // All but the microtask that `kill` queues.
        return owner.is_none_or(|owner| owner.call != CallId::NONE);
    }
    if let Some(PluginCall { call, .. }) = owner {
        match state.activity.long_tasks.lock().get(&call) {
            Some(task) if task.is_active(now) => return false,
            Some(task) if task.abort.is_cancelled() => {
                return now - state.slice.get().started >= CANCEL_GRACE;
            }
            _ => {}
        }
        if let Some(deadline) = state
            .calls
            .borrow()
            .get(call)
            .and_then(|pending| pending.deadline)
        {
            return now >= deadline;
        }
    }
    now >= state.slice.get().deadline
}

fn must_yield_to_shutdown(state: &State, now: Instant) -> bool {
    let stop_times = state.control.stop_times.get();
    state.control.closing.load(Ordering::Acquire)
        || stop_times
            .is_some_and(|stop_times| is_past_stop_time(stop_times, state.slice.get(), now))
}

/// A slice ends at the first stop time after its start. One that starts after the last has no time.
fn is_past_stop_time(stop_times: &[Instant], slice: Slice, now: Instant) -> bool {
    let next = stop_times.iter().find(|time| **time > slice.started);
    next.is_none_or(|time| now >= *time)
}

fn kill(scope: &mut v8::PinScope, state: &State, owner: Option<PluginCall>, now: Instant) {
    let kills = {
        let mut killed = state.interrupter.killed.borrow_mut();
        killed.push(owner);
        killed.len()
    };
    if kills > MAX_KILLS {
        state.mark_broken(owner, "it kept running after it was stopped");
        scope.terminate_execution();
        return;
    }
    let for_shutdown = must_yield_to_shutdown(state, now);
    state.interrupter.for_shutdown.set(for_shutdown);
    blame(state, owner, now);

    // What follows in this slice gets a full timeout.
    let deadline = deadline(now, state.control.limits().hook_timeout);
    state.slice.set(Slice {
        started: now - LONG_SLICE,
        deadline,
    });
    state.activity.set_deadline(state.alarm(deadline), deadline);

    let context = scope.get_continuation_preserved_embedder_data();
    scope.perform_microtask_checkpoint();
    // If the culprit is a microtask, this is the next one. It spins until the next
    // interrupt, which lifts the termination.
    let spin = v8::Local::new(scope, &state.api.spin);
    spin.call(scope, v8::undefined(scope).into(), &[]);
    scope.set_continuation_preserved_embedder_data(context);
    state.interrupter.terminating.set(true);
    scope.terminate_execution();
}

fn blame(state: &State, owner: Option<PluginCall>, now: Instant) {
    let slow = owner.map_or(CallId::NONE, |owner| owner.call);
    let timeout = state
        .calls
        .borrow()
        .get(slow)
        .map(|pending| pending.timeout);
    state
        .calls
        .borrow_mut()
        .refund(slow, now - state.slice.get().started);
    if let Some(timeout) = timeout {
        state.settle(slow, Err(state.interrupter.failure(timeout).into()));
    } else if state
        .interrupter
        .killed
        .borrow()
        .iter()
        .filter(|killed| **killed == owner)
        .count()
        == 1
        && state.direct.get() != owner
    {
        let plugin = state
            .control
            .registry
            .lock()
            .name(owner.map(|owner| owner.instance));
        let (plugin, took) = (&*plugin, now - state.slice.get().started);
        if state.interrupter.for_shutdown.get() {
            tracing::warn!(
                plugin,
                "shutdown cut short a callback that was still running"
            );
        } else {
            tracing::error!(plugin, "stopped a callback that timed out after {took:.1?}");
        }
    }
}
