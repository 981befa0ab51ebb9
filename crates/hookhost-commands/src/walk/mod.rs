//! Follows a syntax tree as a shell would, down every branch, and lists the commands.

mod braces;
mod builtins;
mod call;
mod expand;
mod find;
mod flow;
mod output;
mod shell;
mod variables;
mod wrappers;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use self::shell::Shell;
use crate::field::{Field, Stream};
use crate::syntax::{self, Block};
use crate::{Command, Script, limits};

pub(crate) fn script(text: &str, cwd: Option<String>, home: Option<String>) -> Script {
    let mut walker = Walker::default();
    let mut shell = Shell::new(cwd.as_deref(), home.as_deref());
    walker.process(&mut shell, |walker, shell| _ = walker.code(shell, text));
    Script {
        cwd,
        complete: !walker.is_incomplete,
        commands: walker.commands,
        unplaced: Vec::from_iter(walker.unplaced),
        unplaced_writes: Vec::from_iter(walker.unplaced_writes),
    }
}

#[derive(Default)]
struct Walker {
    commands: Vec<Command>,
    unplaced: BTreeSet<String>,
    unplaced_writes: BTreeSet<String>,
    is_incomplete: bool,
    context: Context,
    depth: usize,
    statements: usize,
    bytes: usize,
    /// What the script has written to each file, where that is known.
    written: HashMap<String, Option<String>>,
    aliases: HashMap<String, Field>,
    /// The functions and aliases that are running.
    active: Vec<String>,
    called: HashSet<*const Block>,
    frame: Frame,
    /// Traps and functions, each with the state that it was set up in.
    deferred: Vec<(Deferred, Shell)>,
}

/// What the wrappers around the current code do to every command in it.
#[derive(Clone, Default)]
struct Context {
    via: Vec<String>,
    is_dynamic: bool,
    is_remote: bool,
}

/// What belongs to the function that is running, or to the top level.
#[derive(Default)]
struct Frame {
    /// How many loops and functions `break`, `continue` or `return` could leave.
    exits: usize,
    /// The states in which they did.
    jumped: Option<Shell>,
    locals: Vec<String>,
}

enum Deferred {
    Trap(Field),
    Function(Rc<Block>),
}

/// How a command ends. The shell that it ran in is left as after success.
#[derive(Default)]
struct Outcome {
    output: Stream,
    /// The shell after failure, if that differs.
    failed: Option<Shell>,
}

impl Outcome {
    fn printing(output: Stream) -> Self {
        Self {
            output,
            failed: None,
        }
    }

    /// For a command that is taken not to fail.
    fn success(shell: &Shell) -> Self {
        let mut failed = shell.clone();
        failed.has_ended = true;
        Self {
            output: Stream::Unknown,
            failed: Some(failed),
        }
    }

    /// Leaves `shell` as it is whichever way the command ended.
    fn settle(self, shell: &mut Shell) -> Stream {
        if let Some(failed) = &self.failed {
            shell.merge(failed);
        }
        self.output
    }
}

impl Walker {
    /// Counts work, and returns whether it may be done.
    fn spend(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        let may = self.bytes <= limits::BYTES && self.statements <= limits::COMMANDS;
        self.is_incomplete |= !may;
        may
    }

    /// Goes one level deeper, unless the script is too deep or too long.
    fn nested<T: Default>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth > limits::DEPTH || !self.spend(64) {
            self.is_incomplete = true;
            return T::default();
        }
        self.depth += 1;
        let value = walk(self);
        self.depth -= 1;
        value
    }

    fn code(&mut self, shell: &mut Shell, text: &str) -> Stream {
        if text.len() > limits::LENGTH || !self.spend(text.len()) {
            self.is_incomplete = true;
            return Stream::Unknown;
        }
        let (block, is_understood) = syntax::parse(text);
        // A shell drops or stops at a NUL, depending on how it is given the script.
        self.is_incomplete |= !is_understood || text.contains('\0');
        self.block(shell, &block, false).settle(shell)
    }

    /// Follows code that may be known only in part, for the commands that can be seen in it.
    fn code_in(&mut self, shell: &mut Shell, code: &Field) -> Stream {
        if let Some(text) = code.known() {
            return self.code(shell, text);
        }
        self.is_incomplete = true;
        let was_dynamic = std::mem::replace(&mut self.context.is_dynamic, true);
        match code.names().first() {
            None => {}
            // `find` or `xargs` has put names into it.
            Some(filled) if !code.text.contains(['$', '`']) => _ = self.code(shell, filled),
            Some(_) => _ = self.code(shell, &code.text),
        }
        self.context.is_dynamic = was_dynamic;
        Stream::Unknown
    }

    /// Follows a shell process to its end, where its traps run. Functions that it has not called
    /// are listed then, since code that was not seen may call them.
    fn process<T>(
        &mut self,
        shell: &mut Shell,
        walk: impl FnOnce(&mut Self, &mut Shell) -> T,
    ) -> T {
        let frame = std::mem::take(&mut self.frame);
        let outer = std::mem::take(&mut self.deferred);
        let value = walk(self, shell);
        while let Some((deferred, mut then)) = self.deferred.pop() {
            (then.has_ended, shell.has_ended) = (false, false);
            then.merge(shell);
            match deferred {
                Deferred::Trap(code) => _ = self.code_in(&mut then, &code),
                Deferred::Function(body) if !self.called.remove(&Rc::as_ptr(&body)) => {
                    then.forget(shell::ARGUMENTS);
                    self.block(&mut then, &body, false);
                }
                Deferred::Function(_) => {}
            }
        }
        (self.frame, self.deferred) = (frame, outer);
        value
    }

    fn subshell(&mut self, shell: &Shell, block: &Block) -> Stream {
        self.process(&mut shell.clone(), |walker, shell| {
            walker.block(shell, block, false).settle(shell)
        })
    }
}
