//! Children that Deno cannot start quickly, and the pipes that it hands over as bare numbers.

use std::fs::File;
use std::os::fd::FromRawFd;

use deno_core::{OpState, Resource, ResourceId, op2};

#[cfg(target_os = "linux")]
pub use self::linux::spawn_in_new_session;

/// The host's ends of a child's stdin, stdout and stderr.
pub struct Pipes(pub [Option<File>; 3]);

impl Resource for Pipes {}

/// Makes [`Pipes`] of the numbers that `op_node_spawn_child` has just returned.
#[op2]
#[smi]
pub(crate) fn op_hookhost_adopt_pipes(
    state: &mut OpState,
    #[smi] stdin: Option<i32>,
    #[smi] stdout: Option<i32>,
    #[smi] stderr: Option<i32>,
) -> ResourceId {
    // SAFETY: Deno has opened these and given them up, only this op is told of them, and no plugin can reach it.
    let pipes =
        [stdin, stdout, stderr].map(|number| number.map(|it| unsafe { File::from_raw_fd(it) }));
    state.resource_table.add(Pipes(pipes))
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::{CStr, CString, c_char, c_int, c_short};
    use std::mem::MaybeUninit;
    use std::os::fd::{AsRawFd, BorrowedFd};
    use std::{io, ptr};

    /// Starts `program` and gives its id. `Command` can make a session only by forking, whose cost
    /// grows with the heap. The `streams` must not be descriptors 0 to 2 themselves.
    ///
    /// # Errors
    /// If it does not start.
    pub fn spawn_in_new_session(
        program: &CStr,
        arguments: &[CString],
        variables: &[CString],
        directory: &CStr,
        streams: [BorrowedFd<'_>; 3],
    ) -> io::Result<u32> {
        if streams.iter().any(|stream| stream.as_raw_fd() <= 2) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let (arguments, variables) = (pointers(arguments), pointers(variables));
        let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
        let (mut signals, mut pid) = (MaybeUninit::uninit(), 0);
        // SAFETY: each record is set up before it is used, which on Linux cannot fail, and is not moved
        // until it is destroyed. The texts and their lists end as C's do, and outlive the calls.
        unsafe {
            libc::posix_spawn_file_actions_init(actions);
            libc::posix_spawnattr_init(attributes);
            // A Rust program ignores this signal, and its children would too.
            libc::sigemptyset(signals.as_mut_ptr());
            libc::sigaddset(signals.as_mut_ptr(), libc::SIGPIPE);
            let mut spawn = || {
                check(libc::posix_spawnattr_setsigdefault(
                    attributes,
                    signals.as_ptr(),
                ))?;
                let flags = libc::POSIX_SPAWN_SETSID | libc::POSIX_SPAWN_SETSIGDEF as c_short;
                check(libc::posix_spawnattr_setflags(attributes, flags))?;
                for (stream, number) in streams.iter().zip(0..) {
                    check(libc::posix_spawn_file_actions_adddup2(
                        actions,
                        stream.as_raw_fd(),
                        number,
                    ))?;
                }
                check(libc::posix_spawn_file_actions_addchdir_np(
                    actions,
                    directory.as_ptr(),
                ))?;
                let (arguments, variables) = (arguments.as_ptr(), variables.as_ptr());
                check(libc::posix_spawn(
                    &mut pid,
                    program.as_ptr(),
                    actions,
                    attributes,
                    arguments,
                    variables,
                ))
            };
            let spawned = spawn();
            libc::posix_spawnattr_destroy(attributes);
            libc::posix_spawn_file_actions_destroy(actions);
            spawned.map(|()| pid.cast_unsigned())
        }
    }

    fn pointers(texts: &[CString]) -> Vec<*mut c_char> {
        let pointers = texts.iter().map(|text| text.as_ptr().cast_mut());
        pointers.chain([ptr::null_mut()]).collect()
    }

    fn check(code: c_int) -> io::Result<()> {
        match code {
            0 => Ok(()),
            _ => Err(io::Error::from_raw_os_error(code)),
        }
    }
}
