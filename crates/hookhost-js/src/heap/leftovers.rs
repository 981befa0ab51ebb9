//! Frees what the QuickJS backend leaves of a heap.
//!
//! The backend never releases its function templates. They hold on to the global object and every
//! module, so QuickJS takes the whole heap to be in use to the end. It then frees its arenas of small
//! objects, but no block of over 512 bytes. So the blocks are listed here as they are allocated.
//!
//! The backend offers no way to choose the allocator. Its version is pinned, and the layouts below are
//! checked before they are relied on.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::rc::Rc;

use deno_core::stats::RuntimeActivityStatsFilter;
use deno_core::{JsRuntime, v8};
use rustc_hash::FxHashMap;

use crate::quickjs::Realm;

type Block = *mut c_void;

/// `JSMallocFunctions` and `JSMallocState`, with which a `JSRuntime` begins.
#[repr(C)]
struct Allocator {
    calloc: unsafe extern "C" fn(*const Ledger, usize, usize) -> Block,
    malloc: unsafe extern "C" fn(*const Ledger, usize) -> Block,
    free: unsafe extern "C" fn(*const Ledger, Block),
    realloc: unsafe extern "C" fn(*const Ledger, Block, usize) -> Block,
    usable_size: *const c_void,
    count: usize,
    size: usize,
    limit: usize,
    opaque: *const Ledger,
}

struct Ledger {
    /// QuickJS frees this last.
    runtime: Block,
    /// Each block, and whether it may be an array buffer's.
    blocks: RefCell<FxHashMap<Block, bool>>,
    /// Another thread may still read or write an array buffer.
    buffers_in_use: Cell<bool>,
    /// The heap may have been full, which makes it worth the time to hand the pages back.
    is_restart: Cell<bool>,
}

/// Has one engine's blocks freed along with it.
pub(crate) struct Leftovers(Rc<Ledger>);

impl Leftovers {
    /// `None` if the backend is not laid out as expected.
    pub(crate) fn track(runtime: &mut JsRuntime, max_heap: usize) -> Option<Self> {
        let context = runtime.main_context();
        v8::scope!(let scope, runtime.v8_isolate());
        let context = v8::Local::new(scope, context);
        let scope = &v8::ContextScope::new(scope, context);
        // SAFETY: a runtime is larger than an `Allocator`, and no JavaScript is running.
        let allocator = unsafe { &mut *Realm::of(scope).runtime().cast::<Allocator>() };
        if allocator.limit != max_heap || !allocator.opaque.is_null() {
            return None;
        }
        let ledger = Rc::new(Ledger {
            runtime: std::ptr::from_mut(allocator).cast(),
            blocks: RefCell::default(),
            buffers_in_use: Cell::new(true),
            is_restart: Cell::new(false),
        });
        // The earlier blocks came from the C library too, so these functions serve them as well.
        allocator.opaque = Rc::into_raw(ledger.clone());
        (allocator.calloc, allocator.malloc) = (calloc, malloc);
        (allocator.free, allocator.realloc) = (free, realloc);
        Some(Self(ledger))
    }

    /// To be called just before the engine is dropped. File I/O that has begun outlives it.
    pub(crate) fn prepare(&self, runtime: &JsRuntime, is_restart: bool) {
        self.0.is_restart.set(is_restart);
        let filter = RuntimeActivityStatsFilter::default().with_ops();
        let stats = runtime.runtime_activity_stats_factory().capture(&filter);
        self.0.buffers_in_use.set(!stats.dump().active.is_empty());
    }
}

impl Ledger {
    fn enter(&self, block: Block, may_be_buffer: bool) -> Block {
        if !block.is_null() {
            self.blocks.borrow_mut().insert(block, may_be_buffer);
        }
        block
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        for (block, may_be_buffer) in self.blocks.take() {
            if !(may_be_buffer && self.buffers_in_use.get()) {
                // SAFETY: the runtime, which holds a count until it is freed, was the block's only user.
                unsafe { libc::free(block) };
            }
        }
        if self.is_restart.get() {
            // SAFETY: it has no preconditions.
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            unsafe {
                libc::malloc_trim(0)
            };
        }
    }
}

unsafe extern "C" fn calloc(ledger: *const Ledger, count: usize, size: usize) -> Block {
    // SAFETY: the runtime passes its own ledger.
    unsafe { (*ledger).enter(libc::calloc(count, size), true) }
}

unsafe extern "C" fn malloc(ledger: *const Ledger, size: usize) -> Block {
    // SAFETY: the runtime passes its own ledger.
    unsafe { (*ledger).enter(libc::malloc(size), false) }
}

unsafe extern "C" fn realloc(ledger: *const Ledger, block: Block, size: usize) -> Block {
    // SAFETY: the runtime passes its own ledger and block, and never a size of zero.
    let (ledger, moved) = unsafe { (&*ledger, libc::realloc(block, size)) };
    if moved.is_null() || moved == block {
        return moved;
    }
    let may_be_buffer = ledger.blocks.borrow_mut().remove(&block);
    ledger.enter(moved, may_be_buffer.unwrap_or(true))
}

unsafe extern "C" fn free(ledger: *const Ledger, block: Block) {
    // SAFETY: the runtime passes its own ledger and block. Once it has freed itself, it calls no more.
    unsafe {
        (*ledger).blocks.borrow_mut().remove(&block);
        libc::free(block);
        if block == (*ledger).runtime {
            Rc::decrement_strong_count(ledger);
        }
    }
}
