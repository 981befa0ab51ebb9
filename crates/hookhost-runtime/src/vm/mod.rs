//! One JavaScript engine, and the only ways into it. All JavaScript runs in a watched slice.

mod built_ins;
pub(crate) mod calls;
mod contexts;
mod growth;
mod interrupter;
pub(crate) mod interrupts;
mod invoke;
mod live;
mod ops;
mod places;
mod release;
pub(crate) mod state;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use deno_core::error::CoreErrorKind;
use deno_core::{JsRuntime, v8};
use hookhost_backend::{Worker, lend, panic_cause};
use hookhost_bus::BoxError;
use hookhost_bus::script::Failure;
use hookhost_modules::Modules;

use self::built_ins::Blame;
use self::growth::Growth;
pub(crate) use self::invoke::Started;
pub(crate) use self::live::Live;
pub(crate) use self::ops::extension;
pub use self::ops::report_change;
use self::state::{Slice, State, deadline};
use crate::api::Api;
use crate::control::Control;
use crate::ids::PluginCall;
use crate::watchdog::{Activity, Replace};

pub(crate) struct Vm {
    pub(crate) state: Rc<State>,
    pub(crate) modules: Rc<Modules>,
    worker: RefCell<Worker>,
}

impl Vm {
    /// Puts a new worker, which has our [`extension`], under supervision.
    pub(crate) fn new(
        mut worker: Worker,
        modules: Rc<Modules>,
        control: &Arc<Control>,
        replace_thread: Replace,
    ) -> Result<Self, BoxError> {
        let growth = Growth::new(worker.accounts(), control.limits().max_heap);
        let (built_ins, runtime) = (worker.built_ins(), worker.runtime());
        let api = runtime.op_state().borrow_mut().try_take::<Api>();
        let api = api.ok_or("its own scripts did not run")?;
        let isolate = runtime.v8_isolate().thread_safe_handle();
        let now = Instant::now();
        let state = Rc::new(State {
            control: control.clone(),
            activity: Activity::start(control.clone(), isolate, replace_thread)?,
            api,
            context: runtime.main_context(),
            instances: RefCell::default(),
            built_ins,
            growth,
            calls: RefCell::default(),
            places: Rc::default(),
            slice: Cell::new(Slice {
                started: now,
                deadline: now,
            }),
            interrupter: Default::default(),
            direct: Cell::new(None),
            loading: Cell::new(None),
            fatal: OnceCell::new(),
            last_call: Cell::new(0),
        });
        runtime.op_state().borrow_mut().put(state.clone());
        runtime.v8_isolate().set_slot(state.clone());
        worker.report_to(state.clone(), modules.stack);
        if control.threaded {
            worker.give_up_thread_instead_of_aborting();
        }

        let vm = Self {
            state,
            modules,
            worker: RefCell::new(worker),
        };
        let installed = vm.with_scope(now, control.limits().load_timeout, None, |scope| {
            v8::tc_scope!(let scope, scope);
            let install = v8::Local::new(scope, &vm.state.api.install);
            install.call(scope, v8::undefined(scope).into(), &[]);
            scope
                .exception()
                .map(|error| error.to_rust_string_lossy(scope))
        });
        match installed {
            Some(None) => Ok(vm),
            Some(Some(error)) => Err(error.into()),
            None => Err(vm.state.fatal.get().cloned().unwrap_or_default().1.into()),
        }
    }

    /// Runs one slice. `None` means that the engine is beyond use: see [`State::fatal`].
    #[inline]
    fn slice<R>(
        &self,
        started: Instant,
        timeout: Duration,
        direct: Option<PluginCall>,
        run: impl FnOnce(&mut JsRuntime) -> R,
    ) -> Option<R> {
        let state = &*self.state;
        if state.fatal.get().is_some() {
            return None;
        }
        let worker = &mut *self.worker.borrow_mut();
        let deadline = deadline(started, timeout);
        state.slice.set(Slice { started, deadline });
        state.direct.set(direct);
        let owner = direct.or(state.loading.get());
        state.activity.running.set(owner);
        (state.growth.accounts).set_fallback(owner.map(|owner| owner.instance.0));
        state.activity.begin_slice(state.alarm(deadline), deadline);
        let result = worker.enter(run);
        let isolate = worker.runtime().v8_isolate();
        state.activity.end_slice();
        state.growth.end_slice();
        state.interrupter.end_slice();
        state.interrupter.lift(isolate);

        if let Err(panic) = &result {
            state.mark_broken(state.activity.running.get(), panic_cause(&**panic));
        } else if isolate.is_execution_terminating()
            || state.activity.terminated.load(Ordering::Relaxed)
        {
            interrupts::mark_terminated(worker, state);
        }
        result.ok().filter(|_| state.fatal.get().is_none())
    }

    #[inline]
    pub(crate) fn with_scope<R>(
        &self,
        started: Instant,
        timeout: Duration,
        direct: Option<PluginCall>,
        run: impl FnOnce(&mut v8::PinScope) -> R,
    ) -> Option<R> {
        self.slice(started, timeout, direct, |runtime| {
            in_scope(runtime, &self.state, run)
        })
    }

    /// Lets timers, I/O and promises make progress, then times out the calls that are overdue.
    pub(crate) fn turn_event_loop(&self, cx: &mut Context<'_>) {
        let state = &*self.state;
        let started = Instant::now();
        self.slice(
            started,
            state.control.limits().hook_timeout,
            None,
            |runtime| {
                in_scope(runtime, state, |scope| {
                    live::sweep(scope, state);
                    scope.set_continuation_preserved_embedder_data(v8::undefined(scope).into());
                    built_ins::restore(scope, state, Blame::Unknown);
                });
                if let Poll::Ready(Err(error)) = runtime.poll_event_loop(cx, Default::default()) {
                    // Plugins' errors are reported where they happen. What arrives here is an import that
                    // can never finish, which its deadline reports, or a turn that was cut short.
                    tracing::debug!("the event loop stopped early: {error}");
                    let stalled = matches!(&*error.0, CoreErrorKind::ModuleEvaluationDeadlock);
                    if !stalled && runtime.v8_isolate().is_execution_terminating() {
                        cx.waker().wake_by_ref();
                    }
                }
                if state.built_ins.have_changed() {
                    in_scope(runtime, state, |scope| {
                        built_ins::restore(scope, state, Blame::Unknown)
                    });
                }
            },
        );
        if state.fatal.get().is_some() {
            return;
        }
        let now = Instant::now();
        if let Some(slow) = state.activity.running.get() {
            let took = now - state.slice.get().started;
            if took > 2 * interrupts::LONG_SLICE {
                state.calls.borrow_mut().refund(slow.call, took);
            }
        }
        loop {
            let calls = state.calls.borrow();
            let overdue = calls.earliest().filter(|(deadline, _)| *deadline <= now);
            let Some((call, timeout)) =
                overdue.and_then(|(_, call)| Some((call, calls.get(call)?.timeout)))
            else {
                break;
            };
            drop(calls);
            state.settle(call, Err(Failure::TimedOut(timeout).into()));
        }
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.state.activity.stop();
        self.state.instances.take();
        let worker = self.worker.get_mut();
        worker.runtime().v8_isolate().remove_slot::<Rc<State>>();
        if self.state.fatal.get().is_some() {
            worker.expect_replacement();
        }
    }
}

#[inline]
fn in_scope<R>(
    runtime: &mut JsRuntime,
    state: &State,
    run: impl FnOnce(&mut v8::PinScope) -> R,
) -> R {
    v8::scope!(let scope, runtime.v8_isolate());
    let context = lend(scope, &state.context);
    run(&mut v8::ContextScope::new(scope, context))
}
