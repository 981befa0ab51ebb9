//! The real stdin and stdout, kept out of the reach of plugins and their children.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use miette::{Context, IntoDiagnostic};
use serde::Serialize;

/// Clear of the low numbers that programs write to by convention.
const FIRST_PRIVATE_FD: i32 = 50;

/// Moves stdin and stdout to descriptors that no child inherits. From then on descriptor 0 is
/// empty and descriptor 1 is stderr.
pub(crate) fn take() -> io::Result<(File, Stdout)> {
    let private = |fd| rustix::io::fcntl_dupfd_cloexec(fd, FIRST_PRIVATE_FD).map(File::from);
    let (stdin, stdout) = (io::stdin(), io::stdout());
    let (stdin, file) = (private(stdin.as_fd())?, private(stdout.as_fd())?);
    // Decided while descriptor 1 is still the one that gets the colours.
    console::set_colors_enabled(console::colors_enabled());
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    let closed = AtomicBool::new(false);
    Ok((stdin, Stdout { file, closed }))
}

/// Where results go. Every write is flushed, and a reader that has left is no error.
pub(crate) struct Stdout {
    /// The descriptor itself, for a command that speaks a protocol on it.
    pub(crate) file: File,
    closed: AtomicBool,
}

impl Stdout {
    pub(crate) fn write(&self, text: impl AsRef<[u8]>) -> miette::Result<()> {
        match (&self.file).write_all(text.as_ref()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.closed.store(true, Relaxed);
                Ok(())
            }
            result => result.into_diagnostic().context("cannot write to stdout"),
        }
    }

    pub(crate) fn line(&self, text: impl Into<String>) -> miette::Result<()> {
        self.write(text.into() + "\n")
    }

    pub(crate) fn lines(&self, lines: impl IntoIterator<Item = String>) -> miette::Result<()> {
        let text: String = lines.into_iter().map(|line| line + "\n").collect();
        self.write(text)
    }

    /// Writes a value as one line of JSON.
    pub(crate) fn json(&self, value: &impl Serialize) -> miette::Result<()> {
        self.line(serde_json::to_string(value).into_diagnostic()?)
    }

    /// Whether the reader has left, so that a command that only streams can stop.
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }
}
