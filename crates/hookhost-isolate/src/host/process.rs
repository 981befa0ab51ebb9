//! Starting and ending the worker program.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::outbox::Outbox;
use super::worker::{Inbox, Worker};
use crate::wire::{self, Frames, Kind, LOAD, Record};

/// A longer line of its stderr becomes several records.
const LONGEST_LINE: u64 = 64 << 10;
/// How long the warden gets to end all below it.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Process {
    pub(super) child: Child,
    /// These only tell when the pipes are ready. Other threads use them too, through other descriptors.
    pub(super) from: pipe::Receiver,
    pub(super) to: pipe::Sender,
    stderr: Option<JoinHandle<()>>,
}

impl Process {
    /// Starts the program, and gives `worker` its pipes. The calling thread must outlive it.
    pub(super) fn start(worker: &Arc<Worker>, transcript: &[u8]) -> io::Result<Self> {
        let launch = &worker.launch;
        let setup = serde_json::to_vec(&launch.setup)?;
        let ((their_input, output), (input, their_output)) = (io::pipe()?, io::pipe()?);
        // This also keeps our ends from blocking.
        let from = pipe::Receiver::from_owned_fd(input.try_clone()?.into())?;
        let to = pipe::Sender::from_owned_fd(output.try_clone()?.into())?;
        let mut child = Command::new(&launch.program)
            .arg0("hookhost")
            .args([wire::COMMAND, &wire::version()])
            .current_dir(&launch.setup.directory)
            .env_clear()
            .envs(launch.variables.iter().cloned())
            .stdin(their_input.try_clone()?)
            .stdout(their_output)
            .stderr(Stdio::piped())
            // Ctrl-C is for the host, which then lets the plugin dispose of itself.
            .process_group(0)
            .spawn()?;

        let mut outbox = Outbox::new(output, their_input);
        outbox.send(Kind::Request, LOAD, &setup);
        outbox.send(Kind::Transcript, LOAD, transcript);
        worker.calls.lock().outbox = Some(outbox);
        *worker.inbox.lock() = Some(Inbox {
            pipe: input,
            frames: Frames::new(wire::most_bytes(worker.limits())),
        });
        let stderr = child.stderr.take();
        Ok(Self {
            stderr: stderr.map(|it| tokio::spawn(log_lines(it, worker.clone()))),
            child,
            from,
            to,
        })
    }

    /// Ends it with all that it started, and says how the worker ended.
    pub(super) async fn end(&mut self) -> String {
        let id = self.child.id();
        if let Some(id) = id.and_then(|it| Pid::from_raw(it.cast_signed())) {
            let _already_gone = kill_process(id, Signal::TERM);
        }
        if timeout(GRACE, self.child.wait()).await.is_err() {
            let _already_gone = self.child.start_kill();
        }
        let status = self.child.wait().await;
        if let Some(mut stderr) = self.stderr.take() {
            let _held_open = timeout(Duration::from_millis(100), &mut stderr).await;
            stderr.abort();
        }
        status.map_or_else(|_| "its worker ended".into(), describe)
    }
}

fn describe(status: ExitStatus) -> String {
    let names = [
        (Signal::SEGV, "SIGSEGV"),
        (Signal::BUS, "SIGBUS"),
        (Signal::ILL, "SIGILL"),
        (Signal::FPE, "SIGFPE"),
        (Signal::ABORT, "SIGABRT"),
        (Signal::TRAP, "SIGTRAP"),
        (Signal::SYS, "SIGSYS"),
    ];
    let Some(signal) = status.signal() else {
        return format!(
            "its worker exited with status {}",
            status.code().unwrap_or_default()
        );
    };
    match names.iter().find(|it| it.0.as_raw() == signal) {
        Some((_, name)) => format!("its worker crashed with {name}"),
        None => format!("its worker was killed by signal {signal}"),
    }
}

/// What native code prints, and a panic.
async fn log_lines(stderr: ChildStderr, worker: Arc<Worker>) {
    let (mut reader, mut line) = (BufReader::new(stderr), Vec::new());
    while let Ok(1..) = (&mut reader)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
        .await
    {
        let text = line.trim_ascii_end();
        if !text.is_empty() && worker.log.admit(text.len()) {
            worker.log.write(Record {
                level: "warn".into(),
                message: String::from_utf8_lossy(text).into_owned(),
                ..Record::default()
            });
        }
        line.clear();
    }
}
