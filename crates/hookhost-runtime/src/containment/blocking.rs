//! Waits for the child of `execSync` and its kin, but not past the caller's deadline.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::rc::Rc;
use std::time::{Duration, Instant};

use deno_core::{JsBuffer, OpState, ResourceId, ToJsBuffer, op2, v8};
use hookhost_backend::children::Pipes;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionbio, retry_on_intr};
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus};
use serde::{Deserialize, Serialize};

use crate::vm::interrupts;
use crate::vm::state::State;
use crate::watchdog::TICK;

/// A child that has closed its pipes is usually about to end.
const SHORTEST_PAUSE: Duration = Duration::from_micros(20);

/// What the op that started it returned, and how to wait for it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Child {
    /// Set if Deno started it.
    rid: Option<ResourceId>,
    pid: u32,
    pipes: ResourceId,
    input: Option<JsBuffer>,
    timeout: Option<u64>,
    max_buffer: Option<u64>,
    kill_signal: i32,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    code: Option<i32>,
    signal: Option<i32>,
    stdout: Option<ToJsBuffer>,
    stderr: Option<ToJsBuffer>,
    killed_by_timeout: bool,
    killed_by_max_buffer: bool,
}

/// `None` means that the caller's time ran out, and the child was killed.
#[op2]
#[serde]
pub(super) fn op_hookhost_wait_for_child(
    scope: &mut v8::PinScope,
    op_state: Rc<RefCell<OpState>>,
    #[serde] child: Child,
) -> io::Result<Option<Outcome>> {
    let state = op_state.borrow().borrow::<Rc<State>>().clone();
    let pid = Pid::from_raw(child.pid.cast_signed()).ok_or(ErrorKind::InvalidInput)?;
    // Dropping this reaps a child of Deno's.
    let resource = (child.rid).map(|rid| op_state.borrow_mut().resource_table.take_any(rid));
    let limit = state.control.limits().max_command_output as u64;
    let pipes = op_state.borrow_mut().resource_table.take(child.pipes);
    let pipes = pipes
        .ok()
        .and_then(Rc::into_inner)
        .ok_or(ErrorKind::InvalidInput)?;
    let outcome = wait(child, pid, pipes, limit, || {
        interrupts::is_overdue(scope, &state)
    });
    if !matches!(outcome, Ok(Some(_))) {
        let _already_gone = process::kill_process_group(pid, Signal::KILL);
    }
    let _reaped_or_left_to_deno = match resource {
        Some(_) => exit_of(pid, WaitIdOptions::NOWAIT),
        None => exit_of(pid, WaitIdOptions::empty()),
    };
    outcome
}

/// Until the child has ended, and its input and output have. It stays unreaped, so its number cannot be reused.
fn wait(
    child: Child,
    pid: Pid,
    Pipes([stdin, stdout, stderr]): Pipes,
    default_limit: u64,
    mut is_overdue: impl FnMut() -> bool,
) -> io::Result<Option<Outcome>> {
    let signal = Signal::from_named_raw(child.kill_signal).unwrap_or(Signal::TERM);
    let kill = || process::kill_process_group(pid, signal).is_ok();
    let limit = child.max_buffer.unwrap_or(default_limit);
    let mut input = Input::new(stdin, child.input.as_deref().unwrap_or_default())?;
    let mut outputs = [Output::new(stdout)?, Output::new(stderr)?];
    let mut timeout = child.timeout.map(Duration::from_millis);
    let (began, mut outcome) = (Instant::now(), Outcome::default());
    let mut quiet_since = None;
    let status = loop {
        if is_overdue() {
            return Ok(None);
        }
        if timeout.take_if(|it| began.elapsed() >= *it).is_some() {
            outcome.killed_by_timeout = kill();
        }
        input.write();
        for output in outputs.iter_mut().flatten() {
            if output.read(limit) {
                outcome.killed_by_max_buffer = true;
                kill();
            }
        }

        let ended = exit_of(pid, WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG);
        let has_ended = !matches!(ended, Ok(None));
        if has_ended {
            // A descendant in another group may be blocked on it, with the other pipe open.
            (outputs.iter_mut().flatten()).for_each(|it| it.overflowed = None);
        }
        let reading = outputs.iter().flatten().flat_map(|it| &it.pipe);
        let mut pipes = Vec::from_iter(reading.map(|it| PollFd::new(it, PollFlags::IN)));
        pipes.extend(input.pipe.iter().map(|it| PollFd::new(it, PollFlags::OUT)));
        let pause = match (pipes.is_empty(), has_ended) {
            (true, true) => break ended.ok().flatten(),
            (true, false) => {
                let quiet = quiet_since.get_or_insert_with(Instant::now).elapsed();
                (quiet / 8).clamp(SHORTEST_PAUSE, TICK)
            }
            (false, _) => TICK,
        };
        let _looks_again_anyway = poll(&mut pipes, Timespec::try_from(pause).ok().as_ref());
    };
    outcome.code = status.and_then(|status| status.exit_status());
    outcome.signal = status.and_then(|status| status.terminating_signal());
    [outcome.stdout, outcome.stderr] = outputs.map(|output| Some(output?.bytes.into()));
    Ok(Some(outcome))
}

fn exit_of(pid: Pid, options: WaitIdOptions) -> rustix::io::Result<Option<WaitIdStatus>> {
    retry_on_intr(|| process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | options))
}

fn non_blocking(pipe: File) -> io::Result<File> {
    ioctl_fionbio(&pipe, true)?;
    Ok(pipe)
}

struct Input<'a> {
    pipe: Option<File>,
    unwritten: &'a [u8],
}

impl<'a> Input<'a> {
    fn new(pipe: Option<File>, unwritten: &'a [u8]) -> io::Result<Self> {
        let pipe = pipe.map(non_blocking).transpose()?;
        Ok(Self { pipe, unwritten })
    }

    /// Writes what the pipe takes now, and closes it after the last byte or once the child has.
    fn write(&mut self) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.write(self.unwritten) {
            Ok(written) if written < self.unwritten.len() => {
                self.unwritten = &self.unwritten[written..];
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.pipe = None,
        }
    }
}

struct Output {
    /// While it is being read.
    pipe: Option<File>,
    /// Closing it at the limit would end the child by another signal than was asked for.
    overflowed: Option<File>,
    bytes: Vec<u8>,
}

impl Output {
    /// As much as is read before the deadline is looked at again.
    const PORTION: u64 = 1 << 20;

    fn new(pipe: Option<File>) -> io::Result<Option<Self>> {
        Ok(pipe.map(non_blocking).transpose()?.map(|pipe| Self {
            pipe: Some(pipe),
            overflowed: None,
            bytes: Vec::new(),
        }))
    }

    /// Reads what has come, up to one byte past `limit`, and says whether that byte came just now.
    fn read(&mut self, limit: u64) -> bool {
        let Some(pipe) = &self.pipe else { return false };
        let room = limit.saturating_add(1) - self.bytes.len() as u64;
        let mut portion = pipe.take(room.min(Self::PORTION));
        let may_have_more = match portion.read_to_end(&mut self.bytes) {
            Ok(_) => portion.limit() == 0,
            Err(error) => error.kind() == ErrorKind::WouldBlock,
        };
        let overflows = self.bytes.len() as u64 > limit;
        if overflows {
            self.overflowed = self.pipe.take();
        } else if !may_have_more {
            self.pipe = None;
        }
        overflows
    }
}
