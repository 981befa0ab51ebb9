//! One JavaScript engine, and the only ways into it. All JavaScript runs in a watched slice.

pub(crate) mod built_ins;
pub(crate) mod calls;
mod commands;
mod contexts;
mod handles;
mod invoke;
pub(crate) mod json;
mod live;
mod ops;
#[cfg(test)]
mod panic_test;
pub(crate) mod sentry;
pub(crate) mod state;
mod values;

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use deno_core::error::CoreErrorKind;
use deno_core::{JsRuntime, v8};
use deno_runtime::worker::MainWorker;
use hookhost_bus::script::Failure;

use self::built_ins::Blame;
use self::handles::lend;
pub(crate) use self::invoke::Started;
pub(crate) use self::live::Live;
use self::state::{Api, Slice, State};
use crate::modules::Modules;
use crate::shared::{Owner, Shared};
use crate::watchdog::Watch;
use crate::worker::{self, WorkerConfig};
use crate::{auth, bun, containment, context, crashes, heap, quickjs, tools};

pub(crate) struct Vm {
    pub(crate) state: Rc<State>,
    pub(crate) modules: Rc<Modules>,
    worker: RefCell<MainWorker>,
    #[cfg(feature = "quickjs")]
    leftovers: Option<heap::Leftovers>,
}

impl Vm {
    pub(crate) fn start(shared: &Arc<Shared>) -> Result<Self, String> {
        let started = catch_unwind(AssertUnwindSafe(|| Self::bootstrap(shared)));
        let started = started.unwrap_or_else(|panic| Err(panic_message(&*panic).into()));
        started.map_err(|error| format!("the JavaScript engine did not start: {error}"))
    }

    fn bootstrap(shared: &Arc<Shared>) -> Result<Self, hookhost_bus::BoxError> {
        // Running out of memory this early aborts the process.
        if shared.limits().max_heap < 16 << 20 {
            return Err("it needs a heap limit of at least 16 MiB".into());
        }
        let config = &shared.config;
        let modules = Rc::new(shared.new_modules());
        let mut worker = worker::bootstrap(WorkerConfig {
            modules: modules.clone(),
            extensions: vec![
                ops::extension(),
                tools::extension(),
                auth::extension(),
                crate::setup::extension(),
                context::extension(config.context.clone()),
                containment::extension(),
                bun::extension(),
                crashes::extension(),
            ],
            max_heap: shared.limits().max_heap,
            directory: config.context.directory().to_owned(),
            stdio: containment::null_stdio()?,
        })
        .map_err(|error| error.to_string())?;

        let runtime = &mut worker.js_runtime;
        #[cfg(feature = "quickjs")]
        let leftovers = heap::Leftovers::track(runtime, shared.limits().max_heap);
        containment::send_output_to_log(runtime)?;
        let api = runtime
            .op_state()
            .borrow_mut()
            .try_take::<Api>()
            .ok_or("its own scripts did not run")?;
        let now = Instant::now();
        let state = Rc::new(State {
            shared: shared.clone(),
            watch: Watch::start(shared.clone(), runtime.v8_isolate().thread_safe_handle())?,
            api,
            context: runtime.main_context(),
            instances: RefCell::default(),
            built_ins: built_ins::BuiltIns::default(),
            calls: RefCell::default(),
            places: Rc::default(),
            slice: Cell::new(Slice {
                started: now,
                deadline: now,
            }),
            sentry: sentry::Sentry::default(),
            direct: Cell::new(None),
            loading: Cell::new(None),
            fatal: std::cell::OnceCell::new(),
            last_call: Cell::new(0),
        });
        runtime.op_state().borrow_mut().put(state.clone());
        heap::terminate_when_full(runtime);
        crashes::protect(runtime, &state, modules.stack);
        let isolate = runtime.v8_isolate();
        isolate.set_slot(state.clone());
        sentry::patrol(isolate);
        // Several engines can share a thread, so each is entered for a slice, and again in `drop`.
        // QuickJS lets it stay entered beneath that, which spares swapping its module tables.
        if !quickjs::IN_USE {
            // SAFETY: a new isolate is the thread's current one.
            unsafe { isolate.exit() };
        }

        let vm = Self {
            state,
            modules,
            worker: RefCell::new(worker),
            #[cfg(feature = "quickjs")]
            leftovers,
        };
        let installed = vm.with_scope(now, shared.limits().load_timeout, None, |scope| {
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
            None => Err(vm
                .state
                .fatal
                .get()
                .map(|(_, cause)| cause.clone())
                .unwrap_or_default()
                .into()),
        }
    }

    /// Runs one slice. `None` means that the engine is beyond use: see [`State::fatal`].
    #[inline]
    fn slice<R>(
        &self,
        started: Instant,
        timeout: Duration,
        direct: Option<Owner>,
        run: impl FnOnce(&mut JsRuntime) -> R,
    ) -> Option<R> {
        let state = &*self.state;
        if state.fatal.get().is_some() {
            return None;
        }
        let runtime = &mut self.worker.borrow_mut().js_runtime;
        let deadline = deadline(started, timeout);
        state.slice.set(Slice { started, deadline });
        state.direct.set(direct);
        state.watch.running.set(direct.or(state.loading.get()));
        state.watch.begin_slice(alarm(state, deadline), deadline);
        // SAFETY: the isolate belongs to this thread, and is exited below whatever `run` does.
        unsafe { runtime.v8_isolate().enter() };
        let result = catch_unwind(AssertUnwindSafe(|| run(runtime)));
        let isolate = runtime.v8_isolate();
        // SAFETY: entered above.
        unsafe { isolate.exit() };
        state.watch.end_slice();
        state.sentry.end_slice();
        state.sentry.lift(isolate);

        if let Err(panic) = &result {
            let cause = format!("the engine panicked ({})", panic_message(&**panic));
            state.condemn(state.watch.running.get(), cause);
        } else if isolate.is_execution_terminating()
            || state.watch.terminated.load(Ordering::Relaxed)
        {
            sentry::condemn_terminated(isolate, state);
        }
        result.ok().filter(|_| state.fatal.get().is_none())
    }

    #[inline]
    fn with_scope<R>(
        &self,
        started: Instant,
        timeout: Duration,
        direct: Option<Owner>,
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
            state.shared.limits().hook_timeout,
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
        if let Some(hog) = state.watch.running.get() {
            let took = now - state.slice.get().started;
            if took > 2 * sentry::LONG_SLICE {
                state.calls.borrow_mut().refund(hog.call, took);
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
        self.state.watch.stop();
        self.state.instances.take();
        #[cfg(feature = "quickjs")]
        if let Some(leftovers) = &self.leftovers {
            let is_restart = self.state.fatal.get().is_some();
            leftovers.prepare(&self.worker.get_mut().js_runtime, is_restart);
        }
        let isolate = self.worker.get_mut().js_runtime.v8_isolate();
        isolate.remove_slot::<Rc<State>>();
        isolate.cancel_terminate_execution();
        // SAFETY: an isolate must be the thread's current one when it is dropped, which follows.
        unsafe { isolate.enter() };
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

/// `from + timeout`, where a timeout too long to add means a very late deadline.
#[inline]
pub(crate) fn deadline(from: Instant, timeout: Duration) -> Instant {
    const DECADE: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
    from + timeout.min(DECADE)
}

/// When the watchdog should look at a slice: at its own deadline, or at a pending call's.
#[inline]
fn alarm(state: &State, deadline: Instant) -> Instant {
    state
        .calls
        .borrow()
        .earliest()
        .map_or(deadline, |(earliest, _)| earliest.min(deadline))
}

/// Why the engine is terminating, when the sentry did not ask for it.
fn termination_cause(state: &State) -> String {
    if state.shared.closing.load(Ordering::Acquire) {
        "the host is shutting down".into()
    } else if state.watch.terminated.load(Ordering::Acquire) {
        "it timed out in native code".into()
    } else {
        format!(
            "it ran out of memory (the heap limit is {} MiB)",
            state.shared.limits().max_heap >> 20
        )
    }
}

pub(crate) fn panic_message(panic: &(dyn std::any::Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| panic.downcast_ref::<&str>().copied())
        .unwrap_or("no message")
}
