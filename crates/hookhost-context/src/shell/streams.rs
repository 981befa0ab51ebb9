//! A command's standard streams, and the pipes that connect them to memory.
//!
//! Pipes are blocking, as the processes that inherit them expect, so they are read and written on
//! the runtime's blocking threads.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::sync::Arc;

use futures::{Stream, StreamExt};
use tokio::task::spawn_blocking;

use super::job::Job;
use crate::{Level, log};

/// How much of each stream is logged. A runaway command must not flood the log.
const LOGGED_BYTES: usize = 256 << 10;

/// An open file or one end of a pipe. It closes when the last command that uses it is done.
pub(super) type Handle = Arc<File>;

#[derive(Clone)]
pub(super) struct Streams {
    pub(super) input: Handle,
    pub(super) output: Handle,
    pub(super) error: Handle,
}

impl Streams {
    /// Writes to standard output and gives the exit code for that.
    pub(super) async fn print(&self, bytes: impl Into<Vec<u8>>) -> i32 {
        write(&self.output, bytes.into()).await.is_err().into()
    }

    /// Writes a line to standard error and gives the exit code of a failure.
    pub(super) async fn fail(&self, message: impl std::fmt::Display) -> i32 {
        let _ = write(&self.error, format!("{message}\n").into()).await;
        1
    }
}

async fn write(handle: &Handle, bytes: Vec<u8>) -> io::Result<()> {
    let mut handle = Arc::clone(handle);
    spawn_blocking(move || handle.write_all(&bytes)).await?
}

#[cfg(unix)]
type Owned = std::os::fd::OwnedFd;
#[cfg(windows)]
type Owned = std::os::windows::io::OwnedHandle;

fn handle(end: impl Into<Owned>) -> Handle {
    Arc::new(File::from(end.into()))
}

/// The reading and the writing end of a new pipe.
pub(super) fn pipe() -> io::Result<(Handle, Handle)> {
    let (reader, writer) = io::pipe()?;
    Ok((handle(reader), handle(writer)))
}

/// An input that gives `chunks`.
pub(super) fn feed(
    mut chunks: impl Stream<Item = Vec<u8>> + Send + Unpin + 'static,
) -> io::Result<Handle> {
    let (reader, writer) = pipe()?;
    tokio::spawn(async move {
        while let Some(chunk) = chunks.next().await
            && write(&writer, chunk).await.is_ok()
        {}
    });
    Ok(reader)
}

/// An output, and all that was written to it once it is closed. `echo` logs it line by line.
pub(super) fn capture(
    job: &Arc<Job>,
    echo: Option<Echo>,
) -> io::Result<(Handle, impl Future<Output = io::Result<Vec<u8>>> + use<>)> {
    let (reader, writer) = io::pipe()?;
    let job = Arc::clone(job);
    let subscriber = tracing::dispatcher::get_default(Clone::clone);
    let reading = spawn_blocking(move || {
        tracing::dispatcher::with_default(&subscriber, || read_all(reader, &job, echo))
    });
    Ok((handle(writer), async { reading.await? }))
}

fn read_all(mut reader: PipeReader, job: &Job, mut echo: Option<Echo>) -> io::Result<Vec<u8>> {
    let mut captured = Vec::new();
    let mut chunk = vec![0; 64 << 10];
    loop {
        let length = match reader.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            result => result?,
        };
        let ended = length == 0 || !job.admit(length);
        captured.extend_from_slice(&chunk[..length]);
        echo.take_if(|echo| !echo.advance(&captured, ended));
        if ended {
            return Ok(captured);
        }
    }
}

/// Turns a stream's lines into a plugin's log records as they arrive.
pub(super) struct Echo {
    plugin: String,
    level: Level,
    logged: usize,
}

impl Echo {
    pub(super) fn new(plugin: &str, level: Level) -> Self {
        Self {
            plugin: plugin.to_owned(),
            level,
            logged: 0,
        }
    }

    /// Logs the new lines of `captured`. Returns false once the allowance is used up.
    pub(super) fn advance(&mut self, captured: &[u8], ended: bool) -> bool {
        let overflows = captured.len() > LOGGED_BYTES;
        let fresh = &captured[self.logged..captured.len().min(LOGGED_BYTES)];
        for line in fresh.split_inclusive(|&byte| byte == b'\n') {
            if line.ends_with(b"\n") || ended || overflows {
                self.logged += line.len();
                let line = String::from_utf8_lossy(line);
                log(
                    &self.plugin,
                    self.level,
                    line.trim_end_matches(['\r', '\n']),
                    None,
                );
            }
        }
        if overflows {
            let notice = "the rest of this command's output is captured but not logged";
            log(&self.plugin, Level::WARN, notice, None);
        }
        !overflows
    }
}
