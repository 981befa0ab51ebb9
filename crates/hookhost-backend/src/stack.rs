//! How much of the engine's stack is left.

/// The engine throws a `RangeError` this far below the place where it was created.
const LIMIT: usize = 1 << 20;
/// The deepest built-ins, such as `node:http`, take some 150 KiB to load.
const ROOM_FOR_A_BUILTIN: usize = 192 << 10;

/// What a plugin is told in place of a built-in that would not fit.
pub const TOO_DEEP: &str = "Maximum call stack size exceeded";

/// A place on this thread's stack, at or above that of the engine's creation.
#[derive(Clone, Copy)]
pub struct StackTop(usize);

impl StackTop {
    /// The caller's place.
    pub fn here() -> Self {
        let local = 0_u8;
        Self(std::ptr::from_ref(std::hint::black_box(&local)).addr())
    }

    /// A built-in that fails to load stays broken for every plugin, so it must not begin without room.
    pub fn has_room_for_a_builtin(self) -> bool {
        self.0.saturating_sub(Self::here().0) < LIMIT - ROOM_FOR_A_BUILTIN
    }
}
