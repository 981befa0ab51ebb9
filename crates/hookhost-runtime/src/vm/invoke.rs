//! Calling a handler, an event's handler or a task.

use std::rc::Rc;
use std::time::{Duration, Instant};

use deno_core::v8;
use hookhost_backend::lend;
use hookhost_bus::Payload;
use hookhost_bus::script::{Argument, Call, Delivery, Failure, ShellStart};
use serde_json::Value;
use smallvec::SmallVec;
use tokio::sync::oneshot;

use super::built_ins::{self, Blame};
use super::calls::{Pending, Settled, Stop};
use super::contexts::{enter_context, keep_context, numbers, resume_context};
use super::live::{Half, Live};
use super::state::{Function, State, deadline};
use super::{Vm, interrupts};
use crate::ids::{CallId, InstanceId, PluginCall};
use crate::values::{self, FieldsPatch, Unconvertible};

type Local<'s> = v8::Local<'s, v8::Value>;

/// How far a call got within its first slice.
pub(crate) enum Started {
    Returned(Value),
    Waiting(oneshot::Receiver<Settled>),
}

impl Vm {
    /// The owner that the next call of this plugin will have, or `None` if it is not loaded here.
    #[inline]
    pub(crate) fn next_owner(&self, instance: InstanceId) -> Option<PluginCall> {
        let instances = self.state.instances.borrow();
        let reused = instances
            .get(&instance)?
            .context
            .as_ref()
            .map(|(call, _)| *call);
        Some(PluginCall {
            instance,
            call: reused.unwrap_or_else(|| self.state.next_call()),
        })
    }

    #[inline]
    pub(crate) fn call(
        &self,
        owner: PluginCall,
        call: &Call<'_>,
        live: &mut Live,
    ) -> Result<Started, Stop> {
        let state = &*self.state;
        let timeout = call.timeout;
        let result = self.with_scope(call.started, timeout, Some(owner), |scope| {
            let Some(callee) = handler(state, owner, call) else {
                return Ok(Started::Returned(Value::Null));
            };
            enter_context(scope, state, owner)?;
            let arguments = arguments(scope, state, &callee, call, live)?;
            let invocation = Invocation {
                state,
                owner,
                started: call.started,
                timeout,
                awaited: true,
            };
            invocation.run(scope, &callee, &arguments, call.wants_value)
        });
        self.refund_others(owner.call);
        result.unwrap_or_else(|| Err(self.fatal_stop(owner)))
    }

    /// Starts an event's handler. The delivery is finished when the handler ends.
    pub(crate) fn deliver(&self, owner: PluginCall, delivery: Delivery) {
        let state = &*self.state;
        let (started, timeout) = (Instant::now(), delivery.timeout());
        let result = self.with_scope(started, timeout, Some(owner), |scope| {
            let prepared = delivery.with_call(|call| {
                let callee = handler(state, owner, &call)?;
                let arguments = enter_context(scope, state, owner)
                    .and_then(|()| arguments(scope, state, &callee, &call, &mut Live::default()));
                Some((callee, arguments))
            });
            state
                .activity
                .deliveries
                .lock()
                .insert(owner.call, delivery);
            let Some((callee, arguments)) = prepared else {
                return Ok(Started::Returned(Value::Null));
            };
            let invocation = Invocation {
                state,
                owner,
                started,
                timeout,
                awaited: false,
            };
            let started = invocation.run(scope, &callee, &arguments?, false);
            scope.perform_microtask_checkpoint();
            started
        });
        self.refund_others(owner.call);
        match result.unwrap_or_else(|| Err(self.fatal_stop(owner))) {
            Ok(Started::Waiting(_)) => {}
            Ok(Started::Returned(_)) => state.finish_delivery(owner.call, Ok(None)),
            Err(stop) => state.finish_delivery(owner.call, Err(stop)),
        }
    }

    /// Starts one of the tasks of `js/host/tasks.js`.
    pub(crate) fn start_task(
        &self,
        owner: PluginCall,
        name: &str,
        argument: &Value,
        timeout: Option<Duration>,
    ) -> oneshot::Receiver<Settled> {
        let state = &*self.state;
        let started = Instant::now();
        let (reply, settled) = oneshot::channel();
        let pending = Pending {
            deadline: timeout.map(|timeout| deadline(started, timeout)),
            timeout: timeout.unwrap_or(state.control.limits().hook_timeout),
            reply: Some(reply),
        };
        state.calls.borrow_mut().insert(owner.call, pending);
        let limits = state.control.limits();
        let result = self.with_scope(started, limits.hook_timeout, Some(owner), |scope| {
            v8::tc_scope!(let scope, scope);
            let [instance, call] = numbers(scope, owner);
            let name = values::write_text(scope, limits, name)?;
            let argument = values::write(scope, limits, argument)?;
            let task = v8::Local::new(scope, &state.api.task);
            task.call(
                scope,
                v8::undefined(scope).into(),
                &[instance, call, name, argument],
            );
            Ok::<_, Failure>(())
        });
        self.refund_others(owner.call);
        if let Some(Err(failure)) = result {
            state.settle(owner.call, Err(failure.into()));
        }
        settled
    }

    /// How the live output differs from `payload`'s, if it does.
    pub(crate) fn changed_output(
        &self,
        owner: PluginCall,
        live: &Live,
        payload: &Payload,
    ) -> Result<Option<FieldsPatch>, Stop> {
        let state = &*self.state;
        let limits = state.control.limits();
        let output = self.with_scope(Instant::now(), limits.hook_timeout, Some(owner), |scope| {
            v8::tc_scope!(let scope, scope);
            let Some(output) = live.get(scope, state, Half::Output) else {
                return Ok(None);
            };
            // Getters and `toJSON` run here.
            resume_context(scope, state, owner)?;
            match values::changed_fields(scope, &state.api, limits, output, payload.output()) {
                Ok(output) => Ok(output),
                Err(Unconvertible::Refused(failure)) => Err(failure),
                Err(Unconvertible::Threw) if state.interrupter.lift(scope) => {
                    Err(state.interrupter.failure(limits.hook_timeout))
                }
                Err(Unconvertible::Threw) => {
                    let error = scope
                        .exception()
                        .map(|error| error.to_rust_string_lossy(scope))
                        .unwrap_or_default();
                    Err(Failure::Broken(format!(
                        "the output cannot be written as JSON: {error}"
                    )))
                }
            }
        });
        Ok(output.ok_or_else(|| self.fatal_stop(owner))??)
    }

    /// What a call hears when the engine has died.
    #[cold]
    pub(crate) fn fatal_stop(&self, owner: PluginCall) -> Stop {
        match self.state.fatal.get() {
            Some((Some(culprit), cause)) if culprit.call == owner.call => {
                Failure::Broken(cause.clone()).into()
            }
            _ => Stop::Lost,
        }
    }

    /// Calls that were waiting are not charged for a slice that kept them from running.
    #[inline]
    pub(super) fn refund_others(&self, slow: CallId) {
        let mut calls = self.state.calls.borrow_mut();
        if calls.earliest().is_some() {
            let took = self.state.slice.get().started.elapsed();
            if took > 2 * interrupts::LONG_SLICE {
                calls.refund(slow, took);
            }
        }
    }
}

#[inline]
fn handler(state: &State, owner: PluginCall, call: &Call<'_>) -> Option<Rc<Function>> {
    let (_, slot) = InstanceId::of(call.handler);
    let instances = state.instances.borrow();
    instances.get(&owner.instance)?.functions.get(slot)?.clone()
}

#[inline]
fn arguments<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    state: &State,
    callee: &Function,
    call: &Call<'_>,
    live: &mut Live,
) -> Result<SmallVec<[Local<'s>; 3]>, Failure> {
    let limits = state.control.limits();
    let (input, output) = (call.payload.input(), call.payload.output());
    let mut arguments = SmallVec::new();
    for argument in call.arguments {
        let value = match argument {
            Argument::Input => live.get_or_copy(scope, state, Half::Input, input)?,
            Argument::Output => live.get_or_copy(scope, state, Half::Output, output)?,
            Argument::OutputArgs => {
                let output = live
                    .get_or_copy(scope, state, Half::Output, output)?
                    .try_cast::<v8::Object>();
                let key = values::write_text(scope, limits, "args")?;
                let args = output.ok().and_then(|output| output.get(scope, key));
                args.unwrap_or_else(|| v8::undefined(scope).into())
            }
            Argument::Text(text) => values::write_text(scope, limits, text)?,
            Argument::Json(value) => values::write(scope, limits, value)?,
            Argument::ParsedCommand if !callee.takes_script => continue,
            Argument::ParsedCommand => {
                let start = ShellStart::of(call.payload);
                let workdir = values::write_text(scope, limits, start.workdir)?;
                arguments.push(workdir);
                v8::Boolean::new(scope, start.is_bash).into()
            }
            _ => v8::undefined(scope).into(),
        };
        arguments.push(value);
    }
    Ok(arguments)
}

struct Invocation<'a> {
    state: &'a State,
    owner: PluginCall,
    started: Instant,
    timeout: Duration,
    awaited: bool,
}

impl Invocation<'_> {
    #[inline]
    fn run<'s>(
        &self,
        scope: &mut v8::PinScope<'s, '_>,
        callee: &Function,
        arguments: &[Local<'s>],
        wants_value: bool,
    ) -> Result<Started, Stop> {
        let (function, this) = (lend(scope, &callee.function), lend(scope, &callee.this));
        v8::tc_scope!(let scope, scope);
        let returned = function.call(scope, this, arguments);
        // Native code, such as that of `node:vm`, can return as if it had not been stopped.
        if self.state.interrupter.has_stopped(self.owner)
            || (returned.is_none() && scope.is_execution_terminating())
        {
            keep_context(self.state, self.owner);
            return Err(self.state.interrupter.failure(self.timeout).into());
        }
        let Some(returned) = returned else {
            let error = scope
                .exception()
                .unwrap_or_else(|| v8::undefined(scope).into());
            scope.reset();
            return Ok(self.hand_over(scope, &self.state.api.fail, error, wants_value));
        };
        if self.state.instances.borrow().len() > 1 {
            built_ins::restore(scope, self.state, Blame::RunningPlugin);
        }
        // The common answers need no more JavaScript, even from an `async` function.
        let value = match returned.try_cast::<v8::Promise>() {
            Ok(promise) if promise.state() == v8::PromiseState::Fulfilled => promise.result(scope),
            _ => returned,
        };
        if value.is_null_or_undefined() || !(wants_value || value.is_object()) {
            return Ok(Started::Returned(Value::Null));
        }
        if let Ok(text) = value.try_cast::<v8::String>() {
            let text = values::read_text(scope, self.state.control.limits(), text)?;
            return Ok(Started::Returned(text.into()));
        }
        Ok(self.hand_over(scope, &self.state.api.await_result, returned, wants_value))
    }

    /// Leaves the answer to a function of `api.js`, which settles the call now or later.
    fn hand_over(
        &self,
        scope: &mut v8::PinScope,
        settler: &v8::Global<v8::Function>,
        value: Local,
        wants_value: bool,
    ) -> Started {
        let (reply, settled) = oneshot::channel();
        let pending = Pending {
            deadline: Some(deadline(self.started, self.timeout)),
            timeout: self.timeout,
            reply: self.awaited.then_some(reply),
        };
        self.state
            .calls
            .borrow_mut()
            .insert(self.owner.call, pending);
        keep_context(self.state, self.owner);
        built_ins::restore(scope, self.state, Blame::Unknown);
        let [_, call] = numbers(scope, self.owner);
        let wants_value = v8::Boolean::new(scope, wants_value).into();
        let settler = v8::Local::new(scope, settler);
        settler.call(
            scope,
            v8::undefined(scope).into(),
            &[call, value, wants_value],
        );
        scope.perform_microtask_checkpoint();
        Started::Waiting(settled)
    }
}

impl State {
    /// Ends every pending call, because the engine is going away.
    pub(crate) fn settle_all(&self) {
        let calls: Vec<CallId> = self.calls.borrow().ids();
        let (culprit, cause) = self.fatal.get().cloned().unwrap_or_default();
        for call in calls {
            let at_fault = culprit.is_some_and(|culprit| culprit.call == call);
            let stop = if at_fault {
                Failure::Broken(cause.clone()).into()
            } else {
                Stop::Lost
            };
            self.settle(call, Err(stop));
        }
    }
}
