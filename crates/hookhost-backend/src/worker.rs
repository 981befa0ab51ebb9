//! One engine, from the checks at its start to the freeing of its heap.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use deno_core::{Extension, JsRuntime, v8};
use deno_runtime::worker::MainWorker;

use crate::accounts::Accounts;
use crate::built_ins::{self, BuiltIns};
use crate::error::LayoutError;
use crate::monitor::Monitor;
use crate::running::RunningIsolate;
use crate::stack::StackLimit;
use crate::{children, crashes, heap};
#[cfg(feature = "quickjs")]
use crate::{interrupts, quickjs};

deno_core::extension!(
    hookhost_backend,
    ops = [
        built_ins::op_hookhost_watch_built_ins,
        built_ins::op_hookhost_have_built_ins_changed,
        built_ins::op_hookhost_unlock_built_in,
        children::op_hookhost_adopt_pipes,
    ],
);

/// The extension of every [`Worker`]. It must come after all that replace ops.
///
/// # Errors
/// If this `deno_core` keeps its ops in another way.
pub fn extension() -> Result<Extension, LayoutError> {
    let mut extension = hookhost_backend::init();
    extension.middleware_fn = Some(Box::new(crashes::middleware()?));
    Ok(extension)
}

/// Deno's runtime, which can share its thread with others and gives its heap back when dropped.
pub struct Worker {
    deno: MainWorker,
    built_ins: Rc<BuiltIns>,
    accounts: Rc<Accounts>,
    running: RunningIsolate,
    /// Dropped after the engine.
    #[cfg(feature = "quickjs")]
    blocks: quickjs::BlockTracker,
    #[cfg_attr(not(feature = "quickjs"), allow(dead_code))]
    is_being_replaced: bool,
}

impl Worker {
    /// Takes over a runtime that was just made on this thread, with a heap limit of `max_heap`.
    /// An async context names the [account](Accounts) of its code by a number under `account_key`.
    ///
    /// # Errors
    /// If `v8x` is not the one that this crate was written for.
    #[cfg_attr(not(feature = "quickjs"), expect(unused_variables))]
    pub fn new(
        mut deno: MainWorker,
        max_heap: usize,
        account_key: &str,
    ) -> Result<Self, LayoutError> {
        let runtime = &mut deno.js_runtime;
        let accounts = Rc::new(Accounts::default());
        #[cfg(feature = "quickjs")]
        let blocks = {
            deno_core::scope!(scope, runtime);
            quickjs::check_layouts(scope)?;
            quickjs::accept_stand_ins(scope)?;
            quickjs::Realm::of(scope).put_off_first_collection(max_heap);
            let modules = quickjs::ModuleList::find(scope)?;
            scope.set_slot(modules);
            quickjs::BlockTracker::install(scope, max_heap, accounts.clone(), account_key)?
        };
        let built_ins = Rc::new(BuiltIns::default());
        runtime.v8_isolate().set_slot(built_ins.clone());
        // Several engines can share a thread, so each is entered to run code, and again in `drop`.
        // QuickJS lets it stay entered beneath that, which spares swapping its module tables.
        #[cfg(not(feature = "quickjs"))]
        // SAFETY: a new isolate is the thread's current one.
        unsafe {
            runtime.v8_isolate().exit();
        }
        Ok(Self {
            deno,
            built_ins,
            accounts,
            running: RunningIsolate::default(),
            #[cfg(feature = "quickjs")]
            blocks,
            is_being_replaced: false,
        })
    }

    /// Has interrupts, a full heap and panics reported to `monitor` from now on, and lets code
    /// recurse as far as `stack`.
    pub fn report_to(&mut self, monitor: Rc<dyn Monitor>, stack: StackLimit) {
        #[cfg(feature = "quickjs")]
        let shortage = {
            let blocks = self.blocks.clone();
            blocks.on_refusal(heap::terminate_if_crowded_out(self.running_isolate()));
            move || blocks.shortage()
        };
        #[cfg(not(feature = "quickjs"))]
        let shortage = Default::default;
        let isolate = self.runtime().v8_isolate();
        isolate.set_slot(monitor);
        isolate.set_slot(stack);
        let protected = self.enter(|runtime| {
            heap::terminate_when_full(runtime, shortage);
            crashes::protect_errors(runtime);
            #[cfg(feature = "quickjs")]
            {
                interrupts::interrupt_periodically(runtime.v8_isolate());
                deno_core::scope!(scope, runtime);
                quickjs::Realm::of(scope).allow_recursion(stack);
            }
        });
        protected.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }

    /// Has a panic that cannot unwind cost this thread, and not the process. Only for an engine
    /// that has the thread to itself.
    pub fn give_up_thread_instead_of_aborting(&self) {
        crashes::watch_this_thread(self.running_isolate());
    }

    /// Runs `run` with this engine as the thread's current one, and catches a panic in it.
    #[inline]
    pub fn enter<R>(&mut self, run: impl FnOnce(&mut JsRuntime) -> R) -> std::thread::Result<R> {
        let runtime = &mut self.deno.js_runtime;
        // SAFETY: the isolate belongs to this thread, and both are undone whatever `run` does.
        unsafe {
            runtime.v8_isolate().enter();
            self.running.set(runtime.v8_isolate());
        }
        let result = catch_unwind(AssertUnwindSafe(|| run(runtime)));
        self.running.clear();
        #[cfg(feature = "quickjs")]
        self.blocks.after_code();
        // SAFETY: entered above.
        unsafe { runtime.v8_isolate().exit() };
        result
    }

    /// For all that needs no scope. The rest goes through [`enter`](Self::enter).
    #[inline]
    pub fn runtime(&mut self) -> &mut JsRuntime {
        &mut self.deno.js_runtime
    }

    /// For code that the engine calls with no scope, such as a file's `write`.
    pub fn running_isolate(&self) -> RunningIsolate {
        self.running.clone()
    }

    /// Tells whether this engine's built-ins have been changed.
    pub fn built_ins(&self) -> Rc<BuiltIns> {
        self.built_ins.clone()
    }

    /// Tells who holds how much of this engine's heap.
    pub fn accounts(&self) -> Rc<Accounts> {
        self.accounts.clone()
    }

    /// Its heap may have been full, so dropping it is to hand the pages back to the system.
    pub fn expect_replacement(&mut self) {
        self.is_being_replaced = true;
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        #[cfg(feature = "quickjs")]
        {
            self.built_ins.forget();
            (self.blocks).prepare(&self.deno.js_runtime, self.is_being_replaced);
        }
        let isolate: &mut v8::Isolate = self.runtime().v8_isolate();
        isolate.remove_slot::<Rc<dyn Monitor>>();
        isolate.remove_slot::<Rc<BuiltIns>>();
        isolate.cancel_terminate_execution();
        // SAFETY: an isolate must be the thread's current one when it is dropped, which follows.
        unsafe { isolate.enter() };
    }
}
