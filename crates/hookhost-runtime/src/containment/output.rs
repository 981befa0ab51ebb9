//! An engine's standard streams: nothing to read, and a log record for what is written.

use std::borrow::Cow;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, SeekFrom};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::rc::Rc;

use async_trait::async_trait;
use deno_core::{BufMutView, BufView, OpState, Resource, ResourceHandleFd, ResourceId};
use deno_core::{WriteOutcome, op2};
use deno_runtime::deno_io::fs::{File, FileResource, FsResult, FsStat};
use deno_runtime::deno_io::{FdTable, StdFileResourceInner, Stdio, StdioPipe};
use hookhost_backend::{RunningIsolate, Worker};
use hookhost_context::{Level, log};

use crate::registry::UNKNOWN_PLUGIN;
use crate::vm::interrupts;
use crate::vm::state::State;

/// A child's line that is longer than this becomes several records.
const MAX_LINE: u64 = 64 << 10;

fn null() -> io::Result<fs::File> {
    fs::File::options().read(true).write(true).open("/dev/null")
}

/// Left to itself, Deno takes over the process's own streams and closes them with the engine.
pub(crate) fn null_stdio() -> io::Result<Stdio> {
    Ok(Stdio {
        stdin: StdioPipe::file(null()?),
        stdout: StdioPipe::file(null()?),
        stderr: StdioPipe::file(null()?),
    })
}

fn level_of(fd: u32) -> Level {
    if fd == 1 { Level::INFO } else { Level::WARN }
}

fn log_bytes(plugin: &str, level: Level, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes.trim_ascii_end());
    if !text.is_empty() {
        log(plugin, level, &text, None);
    }
}

/// Replaces stdout and stderr, both as Deno's resources and as Node's descriptors.
pub(crate) fn send_output_to_log(worker: &mut Worker) -> io::Result<()> {
    let state = worker.runtime().op_state();
    let mut state = state.borrow_mut();
    for (fd, name) in [(1, "stdout"), (2, "stderr")] {
        let file = Rc::new(LogFile {
            isolate: worker.running_isolate(),
            level: level_of(fd),
            null: Rc::new(StdFileResourceInner::file(null()?, None)),
        });
        let resource = FileResource::new(file.clone(), name.into());
        state.resource_table.replace(fd, resource);
        let descriptors = state.borrow_mut::<FdTable>();
        descriptors.remove(fd.cast_signed());
        descriptors.register(fd.cast_signed(), file);
    }
    Ok(())
}

/// Like `/dev/null`, except that each write is logged in the name of the running plugin.
struct LogFile {
    isolate: RunningIsolate,
    level: Level,
    null: Rc<dyn File>,
}

impl LogFile {
    fn log(&self, bytes: &[u8]) -> usize {
        let plugin = self.isolate.with(interrupts::running_plugin).flatten();
        log_bytes(
            plugin.as_deref().unwrap_or(UNKNOWN_PLUGIN),
            self.level,
            bytes,
        );
        bytes.len()
    }
}

macro_rules! implement_file {
    (
        $(fn $sync:ident($($a:ident: $A:ty),*) -> $S:ty;)*
        ;
        $(fn $later:ident($($b:ident: $B:ty),*) -> $L:ty;)*
    ) => {
        #[async_trait(?Send)]
        impl File for LogFile {
            fn write_sync(self: Rc<Self>, bytes: &[u8]) -> FsResult<usize> {
                Ok(self.log(bytes))
            }
            fn write_at_sync(self: Rc<Self>, bytes: &[u8], _: u64) -> FsResult<usize> {
                self.write_sync(bytes)
            }
            fn write_all_sync(self: Rc<Self>, bytes: &[u8]) -> FsResult<()> {
                self.write_sync(bytes).map(drop)
            }
            async fn write(self: Rc<Self>, bytes: BufView) -> FsResult<WriteOutcome> {
                Ok(WriteOutcome::Full { nwritten: self.log(&bytes) })
            }
            async fn write_all(self: Rc<Self>, bytes: BufView) -> FsResult<()> {
                self.write_all_sync(&bytes)
            }
            fn maybe_path(&self) -> Option<&Path> {
                None
            }
            fn backing_fd(self: Rc<Self>) -> Option<ResourceHandleFd> {
                self.null.clone().backing_fd()
            }
            fn try_clone_inner(self: Rc<Self>) -> FsResult<Rc<dyn File>> {
                Ok(self)
            }
            $(fn $sync(self: Rc<Self>, $($a: $A),*) -> FsResult<$S> {
                self.null.clone().$sync($($a),*)
            })*
            $(async fn $later(self: Rc<Self>, $($b: $B),*) -> FsResult<$L> {
                self.null.clone().$later($($b),*).await
            })*
        }
    };
}

implement_file! {
    fn as_stdio() -> std::process::Stdio;
    fn chmod_sync(mode: u32) -> ();
    fn chown_sync(user: Option<u32>, group: Option<u32>) -> ();
    fn datasync_sync() -> ();
    fn lock_sync(exclusive: bool) -> ();
    fn read_all_sync() -> Cow<'static, [u8]>;
    fn read_at_sync(buffer: &mut [u8], position: u64) -> usize;
    fn read_sync(buffer: &mut [u8]) -> usize;
    fn seek_sync(position: SeekFrom) -> u64;
    fn stat_sync() -> FsStat;
    fn sync_sync() -> ();
    fn truncate_sync(length: u64) -> ();
    fn try_lock_sync(exclusive: bool) -> bool;
    fn unlock_sync() -> ();
    fn utime_sync(read: i64, read_nanos: u32, changed: i64, changed_nanos: u32) -> ();
    ;
    fn chmod_async(mode: u32) -> ();
    fn chown_async(user: Option<u32>, group: Option<u32>) -> ();
    fn datasync_async() -> ();
    fn lock_async(exclusive: bool) -> ();
    fn read_all_async() -> Cow<'static, [u8]>;
    fn read_at_async(buffer: BufMutView, position: u64) -> (usize, BufMutView);
    fn read_byob(buffer: BufMutView) -> (usize, BufMutView);
    fn seek_async(position: SeekFrom) -> u64;
    fn stat_async() -> FsStat;
    fn sync_async() -> ();
    fn truncate_async(length: u64) -> ();
    fn try_lock_async(exclusive: bool) -> bool;
    fn unlock_async() -> ();
    fn utime_async(read: i64, read_nanos: u32, changed: i64, changed_nanos: u32) -> ();
}

/// Our copy of the end of a pipe that a child writes to.
struct PipeEnd {
    _open: OwnedFd,
}

impl Resource for PipeEnd {}

/// Stands in for the stream `fd` that a child would inherit. Gives the descriptor to hand to the
/// child, and a resource to close once it has started.
#[op2]
#[serde]
pub(super) fn op_hookhost_open_log_pipe(
    state: &mut OpState,
    #[string] plugin: String,
    fd: u32,
) -> io::Result<(i32, ResourceId)> {
    let (reader, writer) = io::pipe()?;
    let logging = state.borrow::<Rc<State>>().control.children.logging.enter();
    std::thread::Builder::new().spawn(move || {
        let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
        while let Ok(1..) = reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line) {
            log_bytes(&plugin, level_of(fd), &line);
            line.clear();
        }
        drop(logging);
    })?;
    let descriptor = writer.as_raw_fd();
    let end = PipeEnd {
        _open: writer.into(),
    };
    Ok((descriptor, state.resource_table.add(end)))
}
