//! Finds and runs programs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use deno_task_shell::ShellState;

use super::interpret::{Failure, Scope};
use super::streams::Streams;

/// Where programs are looked for when there is no `PATH`.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Bun has these built in, so scripts expect them whatever `PATH` says.
const ALWAYS_PRESENT: [&str; 9] = [
    "basename", "dirname", "ls", "mkdir", "mv", "rm", "seq", "touch", "yes",
];

pub(super) fn find(name: &OsStr, state: &ShellState) -> Option<PathBuf> {
    let search = |state: &ShellState| {
        state
            .resolve_command_path(name)
            .ok()
            .filter(|path| path.is_file())
    };
    search(state).or_else(|| {
        let expected = ALWAYS_PRESENT.iter().any(|always| name == *always);
        (expected || state.get_var("PATH".as_ref()).is_none()).then(|| {
            let mut state = state.clone();
            state.apply_env_var("PATH".as_ref(), SYSTEM_PATH.as_ref());
            search(&state)
        })?
    })
}

impl Scope {
    pub(super) async fn run_program(
        &self,
        path: &Path,
        arguments: Vec<OsString>,
        state: &ShellState,
        streams: &Streams,
    ) -> Result<i32, Failure> {
        let mut command = tokio::process::Command::new(path);
        command
            .args(arguments)
            .current_dir(state.cwd())
            .env_clear()
            .envs(state.env_vars())
            .stdin(streams.input.try_clone()?)
            .stdout(streams.output.try_clone()?)
            .stderr(streams.error.try_clone()?);
        let status = self.job.run_process(command).await;
        status
            .map(exit_code)
            .map_err(|error| Failure::file(&error, path))
    }
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
