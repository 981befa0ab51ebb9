//! Lists the blocks of a heap as they are allocated: each thing of over 512 bytes, and each 4 KiB
//! arena of smaller ones. That serves two ends.
//!
//! Each block is charged to the [account](Accounts) of the code that asked for it, until it is freed,
//! whoever frees it.
//!
//! And what `v8x` leaves of a heap can be freed. It never releases its function templates. They hold
//! on to the global object and every module, so QuickJS takes the whole heap to be in use to the end.
//! It then frees its arenas, but no other block.
//!
//! `v8x` offers no way to choose the allocator. Its version is pinned, and the layouts below are
//! checked before they are relied on.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::c_void;
use std::rc::Rc;

use deno_core::stats::{RuntimeActivity, RuntimeActivityStatsFilter};
use deno_core::{JsRuntime, v8};
use rustc_hash::FxHashMap;

use super::async_context::AsyncContext;
use super::limits::{self, LimitHandler};
use super::sys::{self, JSMallocFunctions};
use super::value::Realm;
use crate::accounts::{Accounts, NOBODY, Shortage};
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

#[derive(Clone, Copy)]
struct Entry {
    size: usize,
    account: u32,
    /// It may be an array buffer's.
    may_be_buffer: bool,
}

struct BlockList {
    /// QuickJS frees this last.
    runtime: *mut sys::JSRuntime,
    max_heap: usize,
    blocks: RefCell<FxHashMap<Block, Entry>>,
    accounts: Rc<Accounts>,
    context: AsyncContext,
    limit_handler: LimitHandler,
    on_refusal: OnceCell<Box<dyn Fn(Shortage)>>,
    /// The engine is being taken apart, and has no async context any more.
    is_ending: Cell<bool>,
    /// What was charged to nobody since the last promise job began.
    unclaimed: RefCell<Vec<Block>>,
    kept: Cell<Kept>,
    /// The heap may have been full, which makes it worth the time to hand the pages back.
    is_restart: Cell<bool>,
}

/// Keeps one engine's accounts, and has its blocks freed along with it.
#[derive(Clone)]
pub(crate) struct BlockTracker(Rc<BlockList>);

impl BlockTracker {
    /// The async context of running code names its account under `key`.
    pub(crate) fn install(
        scope: &mut v8::PinScope,
        max_heap: usize,
        accounts: Rc<Accounts>,
        key: &str,
    ) -> Result<Self, LayoutError> {
        let runtime = Realm::of(scope).runtime();
        let allocator = runtime.cast::<Allocator>();
        // SAFETY: a runtime is larger than an `Allocator`.
        if unsafe { (*allocator).limit != max_heap || !(*allocator).opaque.is_null() } {
            return Err(LayoutError("the allocator of QuickJS"));
        }
        let list = Rc::new(BlockList {
            runtime,
            max_heap,
            blocks: RefCell::default(),
            accounts,
            context: AsyncContext::of(scope, key)?,
            limit_handler: LimitHandler::of(Realm::of(scope))?,
            on_refusal: OnceCell::new(),
            is_ending: Cell::new(false),
            unclaimed: RefCell::default(),
            kept: Cell::new(Kept::Nothing),
            is_restart: Cell::new(false),
        });
        // SAFETY: no JavaScript is running. The earlier blocks came from the C library too, so these
        // functions serve them as well.
        unsafe {
            (*allocator).opaque = Rc::into_raw(list.clone());
            (*allocator).functions = JSMallocFunctions {
                js_calloc: Some(calloc),
                js_malloc: Some(malloc),
                js_free: Some(free),
                js_realloc: Some(realloc),
                ..(*allocator).functions
            };
            list.context.on_switch(switch_context);
            list.limit_handler.replace(runtime, at_limit);
        }
        Ok(Self(list))
    }

    /// To be called, with the engine alive, whenever its code has stopped running.
    #[inline]
    pub(crate) fn after_code(&self) {
        let list = &*self.0;
        list.unclaimed.borrow_mut().clear();
        // SAFETY: the engine is alive.
        let size = unsafe { limits::collect_before_full(list.runtime, list.max_heap) };
        list.accounts.set_heap_size(size);
    }

    /// To be called while an allocation fails.
    pub(crate) fn shortage(&self) -> Shortage {
        self.0.shortage()
    }

    /// Has `listener` hear of each allocation that does not fit, after `v8x` has.
    pub(crate) fn on_refusal(&self, listener: impl Fn(Shortage) + 'static) {
        self.0.on_refusal.get_or_init(|| Box::new(listener));
    }

    /// To be called just before the engine is dropped. File I/O that has begun outlives it.
    pub(crate) fn prepare(&self, runtime: &JsRuntime, is_restart: bool) {
        self.0.is_ending.set(true);
        self.0.is_restart.set(is_restart);
        let filter = RuntimeActivityStatsFilter::default();
        let filter = filter.with_ops().with_resources();
        let stats = runtime.runtime_activity_stats_factory().capture(&filter);
        self.0.kept.set(Kept::for_pending(&stats.dump().active));
    }
}

impl BlockList {
    /// # Safety
    /// The runtime must be alive, and have a list.
    unsafe fn of<'a>(runtime: *mut sys::JSRuntime) -> &'a Self {
        // SAFETY: see above.
        unsafe { &*(*runtime.cast::<Allocator>()).opaque }
    }

    fn shortage(&self) -> Shortage {
        // SAFETY: an engine that allocates is alive.
        let size = unsafe { sys::v82jsc_malloc_size(self.runtime) };
        Shortage {
            account: self.running_account(),
            room: self.max_heap.saturating_sub(size),
        }
    }

    #[inline]
    fn running_account(&self) -> u32 {
        // SAFETY: until it is ending, the engine is whole.
        let named = (!self.is_ending.get()).then(|| unsafe { self.context.current_number() });
        named.flatten().unwrap_or(self.accounts.fallback())
    }

    #[inline]
    fn enter(&self, block: Block, size: usize, may_be_buffer: bool) -> Block {
        if !block.is_null() {
            self.enter_for(self.running_account(), block, size, may_be_buffer);
        }
        block
    }

    #[inline]
    fn enter_for(&self, account: u32, block: Block, size: usize, may_be_buffer: bool) {
        match account {
            NOBODY => self.unclaimed.borrow_mut().push(block),
            _ => self.accounts.charge(account, size),
        }
        let entry = Entry {
            size,
            account,
            may_be_buffer,
        };
        self.blocks.borrow_mut().insert(block, entry);
    }

    #[inline]
    fn remove(&self, block: Block) -> Option<Entry> {
        let entry = self.blocks.borrow_mut().remove(&block)?;
        self.accounts.refund(entry.account, entry.size);
        Some(entry)
    }

    /// The result of I/O, such as a file's text, is made outside every async context. The job that
    /// runs next is the one that awaited it.
    fn claim_for(&self, account: u32) {
        let mut blocks = self.blocks.borrow_mut();
        for block in self.unclaimed.borrow_mut().drain(..) {
            if let Some(entry) = blocks.get_mut(&block).filter(|it| it.account == NOBODY) {
                entry.account = account;
                self.accounts.charge(account, entry.size);
            }
        }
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
        for (block, entry) in self.blocks.take() {
            if !self.keeps(entry.may_be_buffer) {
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
    unsafe { (*list).enter(libc::calloc(count, size), count * size, true) }
}

unsafe extern "C" fn malloc(list: *mut c_void, size: usize) -> Block {
    let list = list.cast::<BlockList>().cast_const();
    // SAFETY: the runtime passes its own list.
    unsafe { (*list).enter(libc::malloc(size), size, false) }
}

unsafe extern "C" fn realloc(list: *mut c_void, block: Block, size: usize) -> Block {
    let list = list.cast::<BlockList>().cast_const();
    // SAFETY: the runtime passes its own list and block, and never a size of zero.
    let (list, account, moved) = unsafe {
        (
            &*list,
            (*list).running_account(),
            libc::realloc(block, size),
        )
    };
    if !moved.is_null() {
        let may_be_buffer = list.remove(block).is_none_or(|it| it.may_be_buffer);
        list.enter_for(account, moved, size, may_be_buffer);
    }
    moved
}

unsafe extern "C" fn free(list: *mut c_void, block: Block) {
    let list = list.cast::<BlockList>().cast_const();
    // SAFETY: the runtime passes its own list and block. Once it has freed itself, it calls no more.
    unsafe {
        let may_be_buffer = (*list).remove(block).is_some_and(|it| it.may_be_buffer);
        if !(*list).keeps(may_be_buffer) {
            libc::free(block);
        }
        if block == (*list).runtime.cast() {
            Rc::decrement_strong_count(list);
        }
    }
}

unsafe extern "C" fn switch_context(realm: *mut sys::JSContext, to: sys::JSValue, _: *mut c_void) {
    // SAFETY: only a runtime that has a list calls this, with a live value, around one of its jobs.
    unsafe {
        let list = BlockList::of(sys::JS_GetRuntime(realm));
        list.context.switch(realm, to);
        if !list.unclaimed.borrow().is_empty()
            && let Some(account) = list.context.number_in(to)
        {
            list.claim_for(account);
        }
    }
}

unsafe extern "C" fn at_limit(runtime: *mut sys::JSRuntime, _: *mut c_void) {
    // SAFETY: only a runtime that has a list calls this.
    let list = unsafe { BlockList::of(runtime) };
    // SAFETY: and it does so in place of that handler.
    unsafe { list.limit_handler.call(runtime) };
    if let Some(listener) = list.on_refusal.get().filter(|_| !list.is_ending.get()) {
        listener(list.shortage());
    }
}
