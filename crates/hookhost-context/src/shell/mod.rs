//! The shell behind `$`.
//!
//! A [`Script`] is parsed here, because `deno_task_shell`'s grammar lacks much of Bun's and has no
//! place for values that are not source text. Shell state, command lookup and most built-in
//! commands are `deno_task_shell`'s.

mod ast;
mod braces;
mod builtins;
mod condition;
mod expand;
mod glob;
mod interpret;
mod job;
mod parse;
mod program;
mod script;
mod stand_in;
mod streams;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, io, thread};

use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt};
use tokio::sync::{oneshot, watch};

pub use self::braces::expand_braces;
use self::job::Job;
pub use self::script::Script;
pub(crate) use self::stand_in::StandIn;
use crate::Lifeline;

const DEFAULT_OUTPUT_LIMIT: usize = 64 << 20;

/// Why a command gave no [`Output`]. A non-zero exit code is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ShellError {
    /// The script is not valid. Nothing was run.
    #[error("shell syntax error at line {line}, column {column}: {message}")]
    #[non_exhaustive]
    Syntax {
        /// What is wrong.
        message: String,
        /// The line, from 1.
        line: usize,
        /// The column, from 1. An interpolated value counts as one character.
        column: usize,
    },
    /// Braces expand to too many words, or nest too deeply.
    #[error(
        "braces expand to more than {} words or nest too deeply",
        braces::MAX_WORDS
    )]
    TooManyWords,
    /// The working directory is missing.
    #[error("cannot run a command in {}: no such directory", .0.display())]
    NoDirectory(PathBuf),
    /// The command wrote more bytes than the limit, and was ended.
    #[error(
        "the command was ended because its output passed the limit of {0} bytes; redirect it to a file"
    )]
    OutputLimit(usize),
    /// [`Shell::kill_all`] ended the command.
    #[error("the command was ended by the host")]
    Killed,
    /// The system refused a thread or a pipe.
    #[error("cannot run the command: {0}")]
    Io(#[from] io::Error),
}

/// A script and how to run it.
#[must_use]
pub struct Command {
    plugin: String,
    script: Script,
    cwd: PathBuf,
    env: Option<HashMap<OsString, OsString>>,
    stdin: Option<BoxStream<'static, Vec<u8>>>,
    quiet: bool,
}

impl Command {
    /// A command whose output is logged in the name of `plugin`.
    pub fn new(plugin: impl Into<String>, script: Script) -> Self {
        Self {
            plugin: plugin.into(),
            script,
            cwd: PathBuf::new(),
            env: None,
            stdin: None,
            quiet: false,
        }
    }

    /// Sets the working directory. A relative path starts at the shell's.
    pub fn cwd(mut self, cwd: impl Into<PathBuf>) -> Self {
        self.cwd = cwd.into();
        self
    }

    /// Sets the whole environment, in place of this process's.
    pub fn env(
        mut self,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        self.env = Some(
            env.into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        );
        self
    }

    /// Sets the standard input, which is otherwise empty.
    pub fn stdin(mut self, chunks: impl Stream<Item = Vec<u8>> + Send + 'static) -> Self {
        self.stdin = Some(chunks.boxed());
        self
    }

    /// Captures the output without logging it.
    pub fn quiet(mut self) -> Self {
        self.quiet = true;
        self
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command")
            .field("plugin", &self.plugin)
            .field("script", &self.script)
            .finish_non_exhaustive()
    }
}

/// What a finished command produced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The exit code; 128 plus the signal's number if a signal ended it.
    pub exit_code: i32,
    /// The standard output.
    pub stdout: Vec<u8>,
    /// The standard error.
    pub stderr: Vec<u8>,
    /// What was written to each [`Script::buffer`], in order, cut to that buffer's length.
    pub buffers: Vec<Vec<u8>>,
}

impl Output {
    /// The output of a command that was not really run.
    #[doc(hidden)]
    pub fn new(exit_code: i32, stdout: impl Into<Vec<u8>>, stderr: impl Into<Vec<u8>>) -> Self {
        Self {
            exit_code,
            stdout: stdout.into(),
            stderr: stderr.into(),
            buffers: Vec::new(),
        }
    }
}

/// A started command. Await it for the result; it runs on if this is dropped.
#[derive(Debug)]
pub struct Running(oneshot::Receiver<Result<Output, ShellError>>);

impl Future for Running {
    type Output = Result<Output, ShellError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let lost = |_| Err(io::Error::other("its thread could not start, or stopped early").into());
        self.0
            .poll_unpin(cx)
            .map(|result| result.unwrap_or_else(lost))
    }
}

/// Runs scripts in Bun's shell language and keeps track of them. Clones share the tracking.
#[derive(Clone, Debug)]
pub struct Shell {
    directory: PathBuf,
    output_limit: usize,
    jobs: watch::Sender<Jobs>,
    pub(crate) stand_in: Option<StandIn>,
}

impl Shell {
    /// A shell that runs commands in `directory`.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            output_limit: DEFAULT_OUTPUT_LIMIT,
            jobs: watch::Sender::default(),
            stand_in: None,
        }
    }

    /// Sets how many bytes of output one command may produce before it is ended: 64 MiB by
    /// default. Output that goes to a file or a pipe does not count.
    #[must_use]
    pub fn with_output_limit(mut self, bytes: usize) -> Self {
        self.output_limit = bytes;
        self
    }

    /// Starts a command at once, on a thread of its own. Needs no async runtime.
    pub fn spawn(&self, mut command: Command) -> Running {
        let (sender, receiver) = oneshot::channel();
        if let Some(result) = self.stand_in.as_ref().and_then(|it| it.answer(&command)) {
            let _ = sender.send(result);
            return Running(receiver);
        }
        command.cwd = self.directory.join(&command.cwd);
        command
            .env
            .get_or_insert_with(|| std::env::vars_os().collect());

        let hold = self.hold();
        let subscriber = tracing::dispatcher::get_default(Clone::clone);
        let thread = thread::Builder::new()
            .name("hookhost-shell".into())
            .stack_size(8 << 20);
        // A thread that cannot start drops `sender`, which `Running` reports.
        let _ = thread.spawn(move || {
            let _subscriber = tracing::dispatcher::set_default(&subscriber);
            let _ = sender.send(interpret::run(command, &hold.job));
            drop(hold);
        });
        Running(receiver)
    }

    /// Makes [`drain`](Self::drain) wait for work that belongs to a command, such as reading its
    /// input beforehand or handing over its result.
    #[doc(hidden)]
    pub fn hold(&self) -> Hold {
        let job = Arc::new(Job::new(self.output_limit));
        self.jobs.send_modify(|jobs| {
            jobs.started += 1;
            jobs.running.push(Arc::clone(&job));
        });
        Hold {
            job,
            jobs: self.jobs.clone(),
        }
    }

    /// How many commands and holds have been started so far. If it is the same before and after a
    /// [`drain`](Self::drain) and whatever reacts to their results, none has led to another.
    #[doc(hidden)]
    pub fn started(&self) -> u64 {
        self.jobs.borrow().started
    }

    /// Waits until no command is running.
    pub async fn drain(&self) {
        let _ = self
            .jobs
            .subscribe()
            .wait_for(|jobs| jobs.running.is_empty())
            .await;
    }

    /// Ends every running command, and on Unix the processes they started, before it returns.
    pub fn kill_all(&self) {
        for job in &self.jobs.borrow().running {
            job.abort(ShellError::Killed);
        }
        self.jobs.send_modify(|jobs| jobs.leftovers.clear());
    }
}

#[derive(Debug, Default)]
struct Jobs {
    started: u64,
    running: Vec<Arc<Job>>,
    /// What finished commands left in the background. It stays after a shutdown, but not a kill.
    leftovers: Vec<Lifeline>,
}

/// Counts as a running command until it is dropped; see [`Shell::hold`].
#[derive(Debug)]
#[must_use]
#[doc(hidden)]
pub struct Hold {
    job: Arc<Job>,
    jobs: watch::Sender<Jobs>,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.jobs.send_modify(|jobs| {
            jobs.running.retain(|job| !Arc::ptr_eq(job, &self.job));
            jobs.leftovers.retain(Lifeline::is_alive);
            jobs.leftovers.extend(self.job.leftovers());
        });
    }
}
