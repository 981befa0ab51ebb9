//! What the threads of one running script share: its processes and its output allowance.

use std::io;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use super::ShellError;
use crate::Lifeline;

#[derive(Debug)]
pub(super) struct Job {
    output_limit: usize,
    captured: AtomicUsize,
    aborted: CancellationToken,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// Each process leads a group, so that its descendants can be ended with it.
    groups: Vec<(u32, Lifeline)>,
    failure: Option<ShellError>,
}

impl Job {
    pub(super) fn new(output_limit: usize) -> Self {
        Self {
            output_limit,
            captured: AtomicUsize::new(0),
            aborted: CancellationToken::new(),
            state: Mutex::default(),
        }
    }

    /// Counts captured output. Past the limit, aborts the job and returns false.
    pub(super) fn admit(&self, bytes: usize) -> bool {
        let fits = self.captured.fetch_add(bytes, Ordering::Relaxed) + bytes <= self.output_limit;
        if !fits {
            self.abort(ShellError::OutputLimit(self.output_limit));
        }
        fits
    }

    pub(super) fn abort(&self, failure: ShellError) {
        let mut state = self.state.lock();
        state.failure.get_or_insert(failure);
        self.aborted.cancel();
        for (group, _lifeline) in state.groups.drain(..) {
            group::kill(group);
        }
    }

    /// The lifelines of what a script that has ended left running in the background.
    pub(super) fn leftovers(&self) -> Vec<Lifeline> {
        let groups = std::mem::take(&mut self.state.lock().groups);
        groups.into_iter().map(|(_, lifeline)| lifeline).collect()
    }

    /// Does `work`, unless the job is aborted first.
    pub(super) async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T, ShellError>>,
    ) -> Result<T, ShellError> {
        let result = self.aborted.run_until_cancelled(work).await;
        match self.state.lock().failure.take() {
            Some(failure) => Err(failure),
            None => result.unwrap_or(Err(ShellError::Killed)),
        }
    }

    pub(super) async fn run_process(&self, command: Command) -> io::Result<ExitStatus> {
        let mut child = self.start(command)?;
        let id = child.id();
        let status = child.wait().await;
        // The number of an empty group may be given to a stranger.
        self.state
            .lock()
            .groups
            .retain(|&(group, _)| Some(group) != id || group::exists(group));
        status
    }

    /// Holds the lock throughout, so that no process starts unseen by `abort`.
    fn start(&self, mut command: Command) -> io::Result<Child> {
        let mut state = self.state.lock();
        if self.aborted.is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        #[cfg(unix)]
        command.process_group(0);
        Lifeline::prepare();
        let child = command.kill_on_drop(true).spawn()?;
        let group = child.id().map(|id| (id, Lifeline::tie(id)));
        state.groups.extend(group);
        Ok(child)
    }
}

#[cfg(unix)]
mod group {
    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

    pub(super) fn kill(id: u32) {
        if let Some(id) = Pid::from_raw(id.cast_signed()) {
            let _ = kill_process_group(id, Signal::KILL);
        }
    }

    pub(super) fn exists(id: u32) -> bool {
        Pid::from_raw(id.cast_signed()).is_some_and(|id| test_kill_process_group(id).is_ok())
    }
}

/// Without process groups, `kill_on_drop` ends the process alone.
#[cfg(not(unix))]
mod group {
    pub(super) fn kill(_: u32) {}

    pub(super) fn exists(_: u32) -> bool {
        false
    }
}
