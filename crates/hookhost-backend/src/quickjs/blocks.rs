//! Frees what `v8x` leaves of a heap.
//!
//! `v8x` never releases its function templates. They hold on to the global object and every
//! module, so QuickJS takes the whole heap to be in use to the end. It then frees its arenas of small
//! objects, but no block of over 512 bytes. So the blocks are listed here as they are allocated.
//!
//! `v8x` offers no way to choose the allocator. Its version is pinned, and the layouts below are
//! checked before they are relied on.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::rc::Rc;

use deno_core::stats::{RuntimeActivity, RuntimeActivityStatsFilter};
use deno_core::{JsRuntime, v8};
use rustc_hash::FxHashMap;

use super::sys::JSMallocFunctions;
use super::value::Realm;
use crate::error::LayoutError;

type Block = *mut c_void;

/// How a `JSRuntime` begins: its functions, and a `JSMallocState`.
#[repr(C)]
struct Allocator {
    functions: JSMallocFunctions,
    count: usize,
    size: usize,
    limit: usize,
    opaque: *const BlockList,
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

struct BlockList {
    /// QuickJS frees this last.
    runtime: Block,
    /// Each block, and whether it may be an array buffer's.
    blocks: RefCell<FxHashMap<Block, bool>>,
    kept: Cell<Kept>,
    /// The heap may have been full, which makes it worth the time to hand the pages back.
    is_restart: Cell<bool>,
}

/// Has one engine's blocks freed along with it.
pub(crate) struct BlockTracker(Rc<BlockList>);

impl BlockTracker {
    /// `None` if the allocator is not laid out as expected, which costs only memory.
    pub(crate) fn install(scope: &v8::PinScope, max_heap: usize) -> Option<Self> {
        // SAFETY: a runtime is larger than an `Allocator`, and no JavaScript is running.
        let allocator = unsafe { &mut *Realm::of(scope).runtime().cast::<Allocator>() };
        if allocator.limit != max_heap || !allocator.opaque.is_null() {
            tracing::warn!("{}", LayoutError("the allocator of QuickJS"));
            return None;
        }
        let list = Rc::new(BlockList {
            runtime: std::ptr::from_mut(allocator).cast(),
            blocks: RefCell::default(),
            kept: Cell::new(Kept::Nothing),
            is_restart: Cell::new(false),
        });
        // The earlier blocks came from the C library too, so these functions serve them as well.
        allocator.opaque = Rc::into_raw(list.clone());
        allocator.functions = JSMallocFunctions {
            js_calloc: Some(calloc),
            js_malloc: Some(malloc),
            js_free: Some(free),
            js_realloc: Some(realloc),
            ..allocator.functions
        };
        Some(Self(list))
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

impl BlockList {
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

impl Drop for BlockList {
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

unsafe extern "C" fn calloc(list: *mut c_void, count: usize, size: usize) -> Block {
    let list = list.cast::<BlockList>().cast_const();
    // SAFETY: the runtime passes its own list.
    unsafe { (*list).enter(libc::calloc(count, size), true) }
}

unsafe extern "C" fn malloc(list: *mut c_void, size: usize) -> Block {
    let list = list.cast::<BlockList>().cast_const();
    // SAFETY: the runtime passes its own list.
    unsafe { (*list).enter(libc::malloc(size), false) }
}

unsafe extern "C" fn realloc(list: *mut c_void, block: Block, size: usize) -> Block {
    let list = list.cast::<BlockList>().cast_const();
    // SAFETY: the runtime passes its own list and block, and never a size of zero.
    let (list, moved) = unsafe { (&*list, libc::realloc(block, size)) };
    if moved.is_null() || moved == block {
        return moved;
    }
    let may_be_buffer = list.blocks.borrow_mut().remove(&block);
    list.enter(moved, may_be_buffer.unwrap_or(true))
}

unsafe extern "C" fn free(list: *mut c_void, block: Block) {
    let list = list.cast::<BlockList>().cast_const();
    // SAFETY: the runtime passes its own list and block. Once it has freed itself, it calls no more.
    unsafe {
        let may_be_buffer = (*list).blocks.borrow_mut().remove(&block);
        if !(*list).keeps(may_be_buffer == Some(true)) {
            libc::free(block);
        }
        if block == (*list).runtime {
            Rc::decrement_strong_count(list);
        }
    }
}
