//! The worker: confines itself, loads one plugin, and calls the functions that the host names.

mod host;
mod line;
mod log;
mod serve;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fs, thread};

use self::line::Line;
use crate::wire::{self, Kind, LOAD, Loaded, Setup};

/// The TypeScript compiler recurses deeply on generated code.
const STACK_SIZE: usize = 64 << 20;

/// Follows the links in a path, for the guards that the engine itself asks about files.
type RealPath = fn(&Path) -> Option<PathBuf>;

/// Whether a host started this process to be its worker.
pub(crate) fn was_asked() -> bool {
    env::args_os().nth(1).is_some_and(|it| it == wire::COMMAND)
}

/// Serves the host that started this process as its worker, if one did, and gives the exit code.
pub fn run_if_asked(real_path: RealPath) -> Option<ExitCode> {
    was_asked().then(|| {
        let line = Line::take_over_stdio();
        let Ok(line) = line.map(Arc::new) else {
            return ExitCode::FAILURE;
        };
        match run(&line, real_path) {
            Ok(()) => ExitCode::SUCCESS,
            Err(cause) => {
                let _host_is_gone = line.send(Kind::Reply, LOAD, &Loaded::Err(cause.into()));
                ExitCode::FAILURE
            }
        }
    })
}

fn run(line: &Arc<Line>, real_path: RealPath) -> Result<(), String> {
    let (theirs, ours) = (env::args_os().nth(2).unwrap_or_default(), wire::version());
    if theirs != *ours {
        return Err(format!(
            "the worker program is of hookhost {ours}, and this host of {}; \
             restart the host, or name a program of its version",
            theirs.display()
        ));
    }
    let setup: Setup = line.next_body().and_then(|it| line::parse(&it))?;
    let transcript = line.next_body()?;
    // Started as `/proc/self/exe`, it would be listed as `exe`.
    let _unnamed = fs::write("/proc/self/comm", wire::COMMAND);
    setup.confinement.apply().map_err(|it| it.to_string())?;

    line.limit_to(wire::most_bytes(&setup.limits));
    log::forward(line.clone());
    let line = line.clone();
    let engine = move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.map_err(|cause| format!("its worker has no runtime: {cause}"))?;
        let served = runtime.block_on(serve::serve(line, setup, transcript, real_path));
        runtime.shutdown_background();
        served
    };
    let thread = thread::Builder::new()
        .name("hookhost-engine".into())
        .stack_size(STACK_SIZE)
        .spawn(engine);
    let thread = thread.map_err(|cause| format!("its worker has no thread: {cause}"))?;
    (thread.join()).unwrap_or_else(|_| Err("its worker panicked".into()))
}
