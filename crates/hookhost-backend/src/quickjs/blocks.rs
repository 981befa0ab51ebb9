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

use deno_core::stats::{RuntimeActivity, RuntimeActivityStatsFilter};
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

/// The blocks that outlive the engine, because another thread may still read or write them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kept {
    Nothing,
    LargeBuffers,
    /// A file call can wait for ever with a small buffer, which may lie in any arena.
    Everything,
}

impl Kept {
    fn for_pending(activities: &[RuntimeActivity]) -> Self {
        let has_open_file = activities
            .iter()
            .any(|it| matches!(it, RuntimeActivity::Resource(_, _, name) if name == "fsFile"));
        let kept = activities.iter().filter_map(|activity| match activity {
            RuntimeActivity::AsyncOp(_, _, name) => Some(match *name {
                "op_node_fs_read_deferred" => Self::Everything,
                "op_read" | "op_write" | "op_write_all" if has_open_file => Self::Everything,
                _ => Self::LargeBuffers,
            }),
            _ => None,
        });
        kept.max().unwrap_or(Self::Nothing)
    }
}

struct Ledger {
    /// QuickJS frees this last.
    runtime: Block,
    /// Each block, and whether it may be an array buffer's.
    blocks: RefCell<FxHashMap<Block, bool>>,
    kept: Cell<Kept>,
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
            kept: Cell::new(Kept::Nothing),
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
        let filter = RuntimeActivityStatsFilter::default();
        let filter = filter.with_ops().with_resources();
        let stats = runtime.runtime_activity_stats_factory().capture(&filter);
        self.0.kept.set(Kept::for_pending(&stats.dump().active));
    }
}

impl Ledger {
    fn enter(&self, block: Block, may_be_buffer: bool) -> Block {
        if !block.is_null() {
            self.blocks.borrow_mut().insert(block, may_be_buffer);
        }
        block
    }

    fn keeps(&self, may_be_buffer: bool) -> bool {
        match self.kept.get() {
            Kept::Nothing => false,
            Kept::LargeBuffers => may_be_buffer,
            Kept::Everything => true,
        }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        for (block, may_be_buffer) in self.blocks.take() {
            if !self.keeps(may_be_buffer) {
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
        let may_be_buffer = (*ledger).blocks.borrow_mut().remove(&block);
        if !(*ledger).keeps(may_be_buffer == Some(true)) {
            libc::free(block);
        }
        if block == (*ledger).runtime {
            Rc::decrement_strong_count(ledger);
        }
    }
}
