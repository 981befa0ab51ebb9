//! Finds the fields of QuickJS that have a setter and no getter, by setting them in a spare runtime.

use std::ffi::c_void;
use std::ptr;
use std::sync::LazyLock;

use super::sys;

/// In words from the start of their structs. `None` for one that is not where it should be.
#[derive(Default)]
pub(super) struct Offsets {
    /// In a `JSRuntime`, the three arguments of `JS_SetJobContextHooks`.
    pub(super) job_hooks: Option<usize>,
    /// In a `JSRuntime`, the two arguments of `JS_SetMemoryLimitHandler`.
    pub(super) limit_handler: Option<usize>,
    /// In a `JSContext`, the function that compiles source text.
    pub(super) compiler: Option<usize>,
}

pub(super) static OFFSETS: LazyLock<Offsets> = LazyLock::new(find);

const MARK: usize = 0x686f_6f6b_686f_7374;

fn find() -> Offsets {
    unsafe extern "C" fn ignore_job(_: *mut sys::JSContext, _: sys::JSValue, _: *mut c_void) {}
    unsafe extern "C" fn ignore_limit(_: *mut sys::JSRuntime, _: *mut c_void) {}
    let set: sys::JSJobContextSet = Some(ignore_job);
    let handler: sys::JSMemoryLimitHandler = Some(ignore_limit);
    let mark = ptr::without_provenance_mut(MARK);
    // SAFETY: the runtime and the context are new, run no code, and are freed here. Both began
    // as zeros, and each holds the mark by the time that it is searched.
    unsafe {
        let runtime = sys::JS_NewRuntime();
        if runtime.is_null() {
            return Offsets::default();
        }
        let context = sys::JS_NewContextRaw(runtime);
        let mut compiler = None;
        if !context.is_null() {
            sys::JS_SetContextOpaque(context, mark);
            compiler = before_mark(context.cast(), 1).filter(|&at| {
                let field = context.cast::<usize>().add(at);
                let before = *field;
                sys::JS_AddIntrinsicEval(context);
                before == 0 && *field != 0
            });
            sys::JS_FreeContext(context);
        }
        sys::JS_SetMemoryLimitHandler(runtime, handler, mark);
        let limit_handler = before_mark(runtime.cast(), 1)
            .filter(|&at| *runtime.cast::<usize>().add(at) == handler.map_or(0, |it| it as usize));
        sys::JS_SetMemoryLimitHandler(runtime, None, ptr::null_mut());
        sys::JS_SetJobContextHooks(runtime, None, set, mark);
        let job_hooks = before_mark(runtime.cast(), 2).filter(|&at| {
            let fields = runtime.cast::<usize>().add(at).cast::<[usize; 2]>();
            *fields == [0, set.map_or(0, |it| it as usize)]
        });
        sys::JS_FreeRuntime(runtime);
        Offsets {
            job_hooks,
            limit_handler,
            compiler,
        }
    }
}

/// The place that is `distance` words before the mark.
///
/// # Safety
/// The struct must hold the mark, and be initialised up to there.
unsafe fn before_mark(words: *const usize, distance: usize) -> Option<usize> {
    // SAFETY: the search ends inside the struct.
    let mark = (0..).find(|&at| unsafe { *words.add(at) } == MARK)?;
    mark.checked_sub(distance)
}
