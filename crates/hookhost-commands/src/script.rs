//! What a script would do.

use serde::Serialize;

use crate::arguments;

/// Every command that a script may run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Script {
    /// The absolute folder that the script starts in, if known.
    pub cwd: Option<String>,
    /// `false` if code may run that is not listed.
    pub complete: bool,
    /// The commands, in the order they would start.
    pub commands: Vec<Command>,
    /// The files that are read or written in an unknown folder, as they are written: `$DIR/.env`,
    /// or `.env` after `cd "$DIR"`. Having no absolute path, they are in no `reads` or `writes`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unplaced: Vec<String>,
    /// Those of them that are written, and an empty text for the files that `xargs` adds.
    #[doc(hidden)]
    #[serde(skip)]
    pub unplaced_writes: Vec<String>,
}

/// One program with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Command {
    /// The base name once wrappers are taken off. Empty for redirects that belong to no single
    /// program, as in `> log` and `{ a; b; } > log`.
    pub program: String,
    /// Words without their quotes. What is known only at run time keeps its source text.
    pub args: Vec<String>,
    /// The absolute folder that it runs in, if known.
    pub cwd: Option<String>,
    /// The wrappers, outermost first.
    pub via: Vec<String>,
    /// Some word, or the place of some file that it names, is known only at run time.
    pub dynamic: bool,
    /// Absolute, normalised paths that it reads. One may be a pattern, such as `/app/*.log`.
    pub reads: Vec<String>,
    /// The same for what it writes or deletes.
    pub writes: Vec<String>,
}

impl Command {
    /// Whether any of `flags` is given. See [`has_flag`](crate::has_flag).
    pub fn has_flag(&self, flags: &[impl AsRef<str>]) -> bool {
        arguments::has_flag(&self.program, &self.args, flags)
    }

    /// The arguments that are not options. See [`operands`](crate::operands).
    pub fn operands(&self) -> Vec<&str> {
        arguments::operands(&self.program, &self.args)
    }

    /// The first operand. See [`subcommand`](crate::subcommand).
    pub fn subcommand(&self) -> Option<&str> {
        arguments::subcommand(&self.program, &self.args)
    }
}
