//! How much of its thread's stack the engine may use.

/// On QuickJS, enough to recurse as deeply as Node does. V8 keeps its own limit.
const MAX_SIZE: usize = if cfg!(feature = "quickjs") {
    12 << 20
} else {
    1 << 20
};
/// Native code does not look at the limit, so this much should be left beyond it.
const ROOM_FOR_NATIVE_CODE: usize = 1 << 20;
/// What Rust gives a new thread.
const USUAL_STACK: usize = 2 << 20;
/// The deepest built-ins, such as `node:http`, take some 150 KiB to load.
const ROOM_FOR_A_BUILTIN: usize = 192 << 10;

/// What a plugin is told in place of a built-in that would not fit.
pub const TOO_DEEP: &str = "Maximum call stack size exceeded";

/// The place on this thread's stack past which the engine throws a `RangeError`.
#[derive(Clone, Copy)]
pub struct StackLimit(pub(crate) usize);

impl StackLimit {
    /// For an engine that the caller is about to start.
    pub fn for_this_thread() -> Self {
        // Of the main thread's stack, musl tells only how far it has grown yet.
        let is_known = !cfg!(target_env = "musl") || std::thread::current().name() != Some("main");
        let left = stacker::remaining_stack().filter(|_| is_known);
        let left = left.unwrap_or(USUAL_STACK);
        let spare = (left / 4).max(ROOM_FOR_NATIVE_CODE).min(left / 2);
        Self(here().saturating_sub((left - spare).min(MAX_SIZE)))
    }

    /// The same, but at most `size` from the caller.
    #[cfg(feature = "quickjs")]
    pub(crate) fn narrowed_to(self, size: usize) -> Self {
        Self(self.0.max(here().saturating_sub(size)))
    }

    /// How far it is from the caller.
    pub(crate) fn room(self) -> usize {
        here().saturating_sub(self.0)
    }

    /// A built-in that fails to load stays broken for every plugin, so it must not begin without room.
    pub fn has_room_for_a_builtin(self) -> bool {
        self.room() > ROOM_FOR_A_BUILTIN
    }
}

fn here() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}
