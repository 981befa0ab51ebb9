//! Starts the usual child of `execSync` and its kin, without forking.

use std::os::fd::RawFd;

use deno_core::op2;
use serde::{Deserialize, Serialize};

/// The part of what `op_node_spawn_child` is asked that a usual child needs.
#[derive(Deserialize)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
struct Request {
    cmd: String,
    args: Vec<String>,
    argv0: Option<String>,
    cwd: Option<String>,
    /// The whole environment. Of two variables with one name, the later counts.
    env: Vec<(String, String)>,
    stdin: Stream,
    stdout: Stream,
    stderr: Stream,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stream {
    Null,
    Piped,
}

/// As that op answers, but for a resource: whoever waits for this child reaps it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
struct Started {
    pid: u32,
    stdin_fd: Option<RawFd>,
    stdout_fd: Option<RawFd>,
    stderr_fd: Option<RawFd>,
}

/// `None` if nothing was started, for whatever reason.
#[op2]
#[serde]
pub(super) fn op_hookhost_start_child(#[serde] request: Request) -> Option<Started> {
    start(request)
}

#[cfg(not(target_os = "linux"))]
fn start(_: Request) -> Option<Started> {
    None
}

#[cfg(target_os = "linux")]
fn start(request: Request) -> Option<Started> {
    use std::collections::BTreeMap;
    use std::ffi::CString;
    use std::fs::File;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    use deno_runtime::deno_permissions::which::which_in;
    use hookhost_backend::children::{Pipe, spawn_in_new_session};
    use sys_traits::impls::RealSys;

    // As Deno finds them: `..` is taken by its letters, and a bare name from the child's `PATH`.
    let within = |folder: &Path, name: &str| -> PathBuf {
        deno_path_util::normalize_path(folder.join(name).into()).into()
    };
    let here = std::env::current_dir().ok()?;
    let directory = within(&here, request.cwd.as_deref().unwrap_or("."));
    let variables = BTreeMap::from_iter(request.env);
    let program = match request.cmd.contains('/') {
        true => within(&directory, &request.cmd),
        false => {
            let path = variables.get("PATH").map(Into::into);
            which_in(RealSys, &request.cmd, path, directory.clone()).ok()?
        }
    };

    let path_text = |path: &Path| CString::new(path.as_os_str().as_bytes()).ok();
    let (program, directory) = (path_text(&program)?, path_text(&directory)?);
    let name = request.argv0.map_or(Ok(program.clone()), CString::new);
    let arguments = [name]
        .into_iter()
        .chain(request.args.into_iter().map(CString::new));
    let arguments = arguments.collect::<Result<Vec<_>, _>>().ok()?;
    let variables = variables
        .iter()
        .map(|(name, value)| CString::new(format!("{name}={value}")));
    let variables = variables.collect::<Result<Vec<_>, _>>().ok()?;

    // The child's end, and ours.
    let open = |stream: Stream, is_input: bool| -> Option<(OwnedFd, Option<OwnedFd>)> {
        if let Stream::Null = stream {
            let null = File::options()
                .read(is_input)
                .write(!is_input)
                .open("/dev/null");
            return Some((null.ok()?.into(), None));
        }
        let (reader, writer) = std::io::pipe().ok()?;
        Some(match is_input {
            true => (reader.into(), Some(writer.into())),
            false => (writer.into(), Some(reader.into())),
        })
    };
    let ends = [
        open(request.stdin, true)?,
        open(request.stdout, false)?,
        open(request.stderr, false)?,
    ];
    let streams = ends.each_ref().map(|(theirs, _)| theirs.as_fd());
    let pid = spawn_in_new_session(&program, &arguments, &variables, &directory, streams).ok()?;
    let [stdin_fd, stdout_fd, stderr_fd] = ends.map(|(_, ours)| ours.map(Pipe::hand_over));
    Some(Started {
        pid,
        stdin_fd,
        stdout_fd,
        stderr_fd,
    })
}
