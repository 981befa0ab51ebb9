//! Runs a parsed script.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use deno_task_shell::{EnvChange, KillSignal, ShellOptions, ShellState};
use futures::future::{LocalBoxFuture, try_join_all};
use futures::{FutureExt, stream};

use super::ast::{Channel, List, Node, Redirect, Simple, Target};
use super::job::Job;
use super::streams::{self, Echo, Handle, Streams};
use super::{Command, Output, ShellError, parse};
use crate::Level;

/// Runs `command` to its end on this thread.
pub(super) fn run(command: Command, job: &Arc<Job>) -> Result<Output, ShellError> {
    let list = parse::script(&command.script.units)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(job.supervise(run_captured(command, &list, job)));
    // A daemon may hold a pipe open long after the script was ended.
    runtime.shutdown_background();
    result
}

async fn run_captured(command: Command, list: &List, job: &Arc<Job>) -> Result<Output, ShellError> {
    let cwd: PathBuf = std::path::absolute(&command.cwd)?.components().collect();
    if !cwd.is_dir() {
        return Err(ShellError::NoDirectory(cwd));
    }
    let echo = |level| (!command.quiet).then(|| Echo::new(&command.plugin, level));
    let (output, stdout) = streams::capture(job, echo(Level::INFO))?;
    let (error, stderr) = streams::capture(job, echo(Level::WARN))?;
    let input = match command.stdin {
        Some(chunks) => streams::feed(chunks)?,
        None => streams::pipe()?.0,
    };
    let env = command.env.unwrap_or_default();
    let mut scope = Scope {
        state: ShellState::new(env, cwd, HashMap::new(), KillSignal::default()),
        status: 0,
        exited: false,
        tested: false,
        job: Arc::clone(job),
        buffers: Rc::new(RefCell::new(vec![Vec::new(); command.script.buffers])),
    };
    let exit_code = scope
        .list(
            list,
            Streams {
                input,
                output,
                error,
            },
        )
        .await?;
    Ok(Output {
        exit_code,
        stdout: stdout.await?,
        stderr: stderr.await?,
        buffers: scope.buffers.take(),
    })
}

/// An exit code, or what ends the whole script.
pub(super) type Status = Result<i32, ShellError>;

/// What stops a command before it starts.
pub(super) enum Failure {
    /// The command fails with this message; the script goes on.
    Command(String),
    Script(ShellError),
}

impl<E: Into<ShellError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Script(error.into())
    }
}

impl Failure {
    pub(super) fn file(error: &io::Error, path: &Path) -> Self {
        let error = error.to_string();
        let reason = error.split(" (os error").next().unwrap_or_default();
        Self::Command(format!("{reason}: {}", path.display()))
    }

    async fn report(self, streams: &Streams) -> Status {
        match self {
            // Plugins look for Bun's wording.
            Self::Command(message) => Ok(streams.fail(format!("bun: {message}")).await),
            Self::Script(error) => Err(error),
        }
    }
}

/// One shell's state. A subshell is a clone.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) state: ShellState,
    /// `$?`
    pub(super) status: i32,
    pub(super) exited: bool,
    /// Whether the script asks for the status, in which case `set -e` lets a failure pass.
    tested: bool,
    pub(super) job: Arc<Job>,
    buffers: Rc<RefCell<Vec<Vec<u8>>>>,
}

/// A buffer that is being written to.
struct Filling {
    slot: usize,
    length: usize,
    written: LocalBoxFuture<'static, io::Result<Vec<u8>>>,
}

impl Scope {
    pub(super) async fn list(&mut self, list: &[Node], streams: Streams) -> Status {
        let mut status = 0;
        for node in list {
            status = self.node(node, streams.clone()).await?;
        }
        Ok(status)
    }

    fn node<'a>(&'a mut self, node: &'a Node, streams: Streams) -> LocalBoxFuture<'a, Status> {
        Box::pin(async move {
            if self.exited {
                return Ok(self.status);
            }
            let result = match node {
                Node::Simple(command) => self.simple(command, &streams).await,
                Node::Condition(condition) => self.condition(condition, &streams).await,
                Node::Redirected(node, redirects) => {
                    self.redirected(node, redirects, streams.clone()).await
                }
                Node::Pipeline(stages) => Ok(self.pipeline(stages, &streams).await?),
                Node::Subshell(list) => Ok(self.clone().list(list, streams.clone()).await?),
                Node::Group(list) => Ok(self.list(list, streams.clone()).await?),
                Node::If {
                    branches,
                    otherwise,
                } => Ok(self.branches(branches, otherwise, &streams).await?),
                Node::Chain(first, rest) => Ok(self.chain(first, rest, &streams).await?),
                Node::Not(node) => Ok(self
                    .succeeds(std::slice::from_ref(node), &streams)
                    .await?
                    .into()),
            };
            let status = match result {
                Ok(status) => status,
                Err(failure) => failure.report(&streams).await?,
            };
            if !self.exited {
                let judged_inside = matches!(
                    node,
                    Node::Chain(..) | Node::Not(_) | Node::If { .. } | Node::Group(_)
                );
                self.status = status;
                self.exited = status != 0
                    && !self.tested
                    && !judged_inside
                    && self.has_option(ShellOptions::ERREXIT);
            }
            Ok(self.status)
        })
    }

    fn has_option(&self, option: ShellOptions) -> bool {
        self.state.shell_options().contains(option)
    }

    async fn succeeds(&mut self, list: &[Node], streams: &Streams) -> Result<bool, ShellError> {
        let outer = std::mem::replace(&mut self.tested, true);
        let status = self.list(list, streams.clone()).await?;
        self.tested = outer;
        Ok(status == 0)
    }

    async fn chain(&mut self, first: &Node, rest: &[(bool, Node)], streams: &Streams) -> Status {
        self.succeeds(std::slice::from_ref(first), streams).await?;
        for (index, (needs_success, node)) in rest.iter().enumerate() {
            if *needs_success != (self.status == 0) {
                continue;
            }
            if index + 1 == rest.len() {
                self.node(node, streams.clone()).await?;
            } else {
                self.succeeds(std::slice::from_ref(node), streams).await?;
            }
        }
        Ok(self.status)
    }

    async fn branches(
        &mut self,
        branches: &[(List, List)],
        otherwise: &[Node],
        streams: &Streams,
    ) -> Status {
        for (test, body) in branches {
            if self.succeeds(test, streams).await? {
                return self.list(body, streams.clone()).await;
            }
        }
        self.list(otherwise, streams.clone()).await
    }

    async fn pipeline(&self, stages: &[Node], streams: &Streams) -> Status {
        let mut wiring = vec![streams.clone(); stages.len()];
        for at in 1..stages.len() {
            (wiring[at].input, wiring[at - 1].output) = streams::pipe()?;
        }
        let running = stages.iter().zip(wiring).map(|(stage, streams)| {
            let mut scope = self.clone();
            async move { scope.node(stage, streams).await }
        });
        let statuses = try_join_all(running).await?;
        let any_failure = self.has_option(ShellOptions::PIPEFAIL);
        Ok(statuses
            .into_iter()
            .rfind(|&status| status != 0 || !any_failure)
            .unwrap_or(0))
    }

    async fn simple(&mut self, command: &Simple, streams: &Streams) -> Result<i32, Failure> {
        let mut arguments = Vec::new();
        let mut substituted = 0;
        for word in &command.words {
            arguments.extend(self.fields(word, streams, &mut substituted).await?);
        }
        if arguments.is_empty() {
            for (name, value) in &command.assignments {
                let value = self.text(value, streams).await?;
                self.state
                    .apply_change(&EnvChange::SetShellVar(name.into(), value));
            }
            return Ok(substituted);
        }
        let mut state = self.state.clone();
        for (name, value) in &command.assignments {
            state.apply_env_var(name.as_ref(), &self.text(value, streams).await?);
        }
        let name = arguments.remove(0);
        self.invoke(&name, arguments, state, streams).await
    }

    async fn redirected(
        &mut self,
        node: &Node,
        redirects: &[Redirect],
        mut streams: Streams,
    ) -> Result<i32, Failure> {
        let mut fillings = Vec::new();
        for redirect in redirects {
            match redirect {
                Redirect::ErrorToOutput => streams.error = Arc::clone(&streams.output),
                Redirect::OutputToError => streams.output = Arc::clone(&streams.error),
                Redirect::Read(Target::Memory(memory)) => {
                    streams.input = streams::feed(stream::iter([memory.bytes.clone()]))?;
                }
                Redirect::Read(Target::File(word)) => {
                    let path = self.path(word, &streams).await?;
                    streams.input = self
                        .open(&path, File::options().read(true), &streams)
                        .await?;
                }
                Redirect::Write {
                    channel,
                    append,
                    target,
                } => {
                    let handle = match target {
                        Target::File(word) => {
                            let path = self.path(word, &streams).await?;
                            let mut options = File::options();
                            options
                                .create(true)
                                .write(true)
                                .append(*append)
                                .truncate(!append);
                            self.open(&path, &options, &streams).await?
                        }
                        Target::Memory(memory) => {
                            let (handle, written) = streams::capture(&self.job, None)?;
                            let (length, written) = (memory.bytes.len(), written.boxed_local());
                            fillings.extend(memory.slot.map(|slot| Filling {
                                slot,
                                length,
                                written,
                            }));
                            handle
                        }
                    };
                    if *channel != Channel::Error {
                        streams.output = Arc::clone(&handle);
                    }
                    if *channel != Channel::Output {
                        streams.error = handle;
                    }
                }
            }
        }
        let status = self.node(node, streams).await?;
        for filling in fillings {
            let mut written = filling.written.await?;
            written.truncate(filling.length);
            self.buffers.borrow_mut()[filling.slot] = written;
        }
        Ok(status)
    }

    async fn open(
        &self,
        path: &Path,
        options: &OpenOptions,
        streams: &Streams,
    ) -> Result<Handle, Failure> {
        // Opened by name, these would be the host's own streams.
        match path.to_str() {
            Some("/dev/stdin" | "/dev/fd/0") => return Ok(Arc::clone(&streams.input)),
            Some("/dev/stdout" | "/dev/fd/1") => return Ok(Arc::clone(&streams.output)),
            Some("/dev/stderr" | "/dev/fd/2") => return Ok(Arc::clone(&streams.error)),
            _ => {}
        }
        // Opening a FIFO waits for its other end.
        let (options, absolute) = (options.clone(), self.state.cwd().join(path));
        let opened = tokio::task::spawn_blocking(move || options.open(absolute)).await;
        opened
            .map_err(io::Error::from)?
            .map(Arc::new)
            .map_err(|error| Failure::file(&error, path))
    }
}
