//! Starts the usual child of `execSync` and its kin, without forking.

use deno_core::{OpState, ResourceId, op2};
use hookhost_backend::children::Pipes;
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

/// Whoever waits for this child must reap it.
#[derive(Serialize)]
struct Started {
    pid: u32,
    pipes: ResourceId,
}

/// `None` if nothing was started, for whatever reason.
#[op2]
#[serde]
pub(super) fn op_hookhost_start_child(
    state: &mut OpState,
    #[serde] request: Request,
) -> Option<Started> {
    let (pid, pipes) = start(request)?;
    let pipes = state.resource_table.add(pipes);
    Some(Started { pid, pipes })
}

#[cfg(not(target_os = "linux"))]
fn start(_: Request) -> Option<(u32, Pipes)> {
    None
}

#[cfg(target_os = "linux")]
fn start(request: Request) -> Option<(u32, Pipes)> {
    use std::collections::BTreeMap;
    use std::ffi::CString;
    use std::fs::File;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    use deno_runtime::deno_permissions::which::which_in;
    use hookhost_backend::children::spawn_in_new_session;
    use sys_traits::impls::RealSys;

    // As Deno finds them: `..` is resolved lexically, and a bare name on the child's `PATH`.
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
    Some((pid, Pipes(ends.map(|(_, ours)| ours.map(File::from)))))
}
