//! The confinement on Linux. Each of three means does what the one before it cannot:
//!
//! | Means | Sees | So it decides on |
//! |---|---|---|
//! | Landlock (`files`) | The file that a call reaches | Reading, writing and running; tracing; on newer kernels, signals and Unix sockets |
//! | seccomp (`calls`) | A call's number and plain arguments | The network, and all that no grant allows |
//! | The warden (`questions`) | The caller's memory, and all processes | A file's mode, owner and times; calls that name another process |

mod calls;
mod files;
mod questions;
mod sys;
mod warden;

use std::fs;
use std::os::unix::net::UnixStream;

use landlock::ABI;
use rustix::process::{self, Signal};

use self::warden::Warden;
use super::{Confinement, Error};

/// With the first version, no file could be moved from one folder to another.
const OLDEST: ABI = ABI::V2;

/// Later versions add nothing that is used here.
const NEWEST: ABI = ABI::V9;

pub(super) fn apply(confinement: &Confinement, newest_landlock: i32) -> Result<(), Error> {
    let abi = (confinement.grants.confine)
        .then(|| landlock_version(newest_landlock))
        .transpose()?;
    let threads = fs::read_dir("/proc/self/task").map_err(Error::failed("read /proc"))?;
    if threads.count() != 1 {
        let why = "its program started a thread before it became a worker";
        return Err(Error::Unsupported(why.into()));
    }
    confinement.reach.create()?;
    sys::close_inherited().map_err(Error::failed("close inherited files"))?;
    if abi.is_some() {
        sys::drop_capabilities().map_err(Error::failed("drop capabilities"))?;
    }
    let to_warden = split(confinement).map_err(Error::failed("start its process"))?;
    let Some(abi) = abi else { return Ok(()) };

    // Without a terminal, and with no stranger in any process group that it can join.
    process::setsid().map_err(Error::failed("start a session"))?;
    files::restrict(&confinement.reach, abi)?;
    let listener = calls::restrict(confinement.grants.net, abi)?;
    sys::send_descriptor(&to_warden, &listener).map_err(Error::failed("reach its warden"))
}

fn landlock_version(newest: i32) -> Result<ABI, Error> {
    let why = match sys::landlock_version().map(|it| ABI::from(it.min(newest))) {
        Ok(abi) if abi >= OLDEST => return Ok(abi.min(NEWEST)),
        Ok(_) => "this kernel's Landlock is too old (Linux 5.19 or later is needed)",
        Err(cause) if cause.raw_os_error() == Some(libc::EOPNOTSUPP) => {
            "Landlock is turned off (add it to the kernel's `lsm=` option)"
        }
        Err(_) => "this kernel has no Landlock, or a container hides it",
    };
    Err(Error::Unsupported(why.into()))
}

/// Leaves this process behind as the warden. Returns in the new one, with a line to the warden.
fn split(confinement: &Confinement) -> std::io::Result<UnixStream> {
    let (to_warden, to_worker) = UnixStream::pair()?;
    let warden = Warden::prepare()?;
    let warden_id = process::getpid();
    if let Some(worker) = sys::fork()? {
        drop(to_warden);
        warden.watch(worker, &to_worker, &confinement.reach);
    }
    drop(warden);
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    match process::getppid() == Some(warden_id) {
        true => Ok(to_warden),
        false => Err(std::io::Error::other("its warden has ended")),
    }
}
