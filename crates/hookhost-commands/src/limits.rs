//! Past any of these, a script is incomplete or a word is dynamic. The README states them.

/// The bytes of a script.
pub(crate) const LENGTH: usize = 1 << 20;
/// How deep anything nests. The stack that a script needs grows with this alone.
pub(crate) const DEPTH: usize = 32;
/// The simple commands of a script, with loops and functions written out.
pub(crate) const COMMANDS: usize = 16_384;
/// The bytes that expanding a script may produce.
pub(crate) const BYTES: usize = 8 << 20;
/// The words that one word's braces stand for.
pub(crate) const BRACE_WORDS: usize = 1024;
/// The variables, and the functions, that are remembered at once.
pub(crate) const NAMES: usize = 128;
/// The patterns that one word is remembered as.
pub(crate) const PATTERNS: usize = 64;
/// The bytes of a folder's path.
pub(crate) const PATH: usize = 4096;
