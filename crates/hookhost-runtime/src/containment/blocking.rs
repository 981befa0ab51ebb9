//! Waits for the child of `execSync` and its kin, but not past the caller's deadline.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use deno_core::{JsBuffer, OpState, ResourceId, ToJsBuffer, op2, v8};
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus};
use serde::{Deserialize, Serialize};

use crate::vm::interrupts;
use crate::vm::state::State;
use crate::watchdog::TICK;

/// What `op_node_spawn_child` returned, and how to wait for it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Child {
    rid: ResourceId,
    pid: u32,
    stdin_fd: Option<RawFd>,
    stdout_fd: Option<RawFd>,
    stderr_fd: Option<RawFd>,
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

enum News {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    Exit(Option<WaitIdStatus>),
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
    // Dropping this reaps the child.
    let _resource = op_state.borrow_mut().resource_table.take_any(child.rid);
    let pid = Pid::from_raw(child.pid.cast_signed()).ok_or(io::ErrorKind::InvalidInput)?;
    let kill = |signal| process::kill_process_group(pid, signal).is_ok();
    let signal = Signal::from_named_raw(child.kill_signal).unwrap_or(Signal::TERM);
    let limit = child.max_buffer;
    let limit = limit.unwrap_or(state.control.limits().max_command_output as u64);

    let (sender, news) = mpsc::channel();
    listen(&child, pid, limit, sender)?;
    let (began, mut outcome) = (Instant::now(), Outcome::default());
    let mut timeout = child.timeout.map(Duration::from_millis);
    loop {
        if interrupts::is_overdue(scope, &state) {
            kill(Signal::KILL);
            wait_for_exit(pid);
            return Ok(None);
        }
        if timeout
            .take_if(|timeout| began.elapsed() >= *timeout)
            .is_some()
        {
            outcome.killed_by_timeout = kill(signal);
        }
        let (stream, bytes) = match news.recv_timeout(TICK) {
            Ok(News::Stdout(bytes)) => (&mut outcome.stdout, bytes),
            Ok(News::Stderr(bytes)) => (&mut outcome.stderr, bytes),
            Ok(News::Exit(status)) => {
                outcome.code = status.and_then(|status| status.exit_status());
                outcome.signal = status.and_then(|status| status.terminating_signal());
                continue;
            }
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return Ok(Some(outcome)),
        };
        if bytes.len() as u64 > limit {
            outcome.killed_by_max_buffer = true;
            kill(signal);
        }
        *stream = Some(bytes.into());
    }
}

/// Starts a thread for each thing to wait for. The channel closes when all have happened.
#[expect(unsafe_code, reason = "Deno hands pipes over as bare numbers")]
fn listen(child: &Child, pid: Pid, limit: u64, sender: Sender<News>) -> io::Result<()> {
    let [stdin, stdout, stderr] = [child.stdin_fd, child.stdout_fd, child.stderr_fd]
        // SAFETY: Deno has just opened these and given them up, and only this op is told of them.
        .map(|fd| fd.map(|fd| unsafe { File::from_raw_fd(fd) }));
    if let Some((mut stdin, input)) = stdin.zip(child.input.as_deref().map(<[u8]>::to_vec)) {
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    let streams: [(_, fn(_) -> _); 2] = [(stdout, News::Stdout), (stderr, News::Stderr)];
    for (stream, news) in streams {
        let Some(stream) = stream else { continue };
        let sender = sender.clone();
        thread::Builder::new().spawn(move || {
            let mut bytes = Vec::new();
            let _keep_what_came = (&stream)
                .take(limit.saturating_add(1))
                .read_to_end(&mut bytes);
            let overflowed = bytes.len() as u64 > limit;
            let _nobody_waits = sender.send(news(bytes));
            drop(sender);
            // Closing the pipe would end the child by another signal than the one that was asked for.
            if overflowed {
                wait_for_exit(pid);
            }
        })?;
    }
    thread::Builder::new().spawn(move || sender.send(News::Exit(wait_for_exit(pid))).is_ok())?;
    Ok(())
}

fn wait_for_exit(pid: Pid) -> Option<WaitIdStatus> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    rustix::io::retry_on_intr(|| process::waitid(WaitId::Pid(pid), options)).ok()?
}
