//! The system calls for which no library here has a safe form.

#![allow(unsafe_code, reason = "each function wraps a call of the C library")]

use std::fs::{self, File};
use std::io::{self, Read};
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::ptr;

use rustix::io::Errno;
use rustix::process::{self, DumpableBehavior, Pid, Signal};

fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    match result < T::default() {
        true => Err(io::Error::last_os_error()),
        false => Ok(result),
    }
}

pub(super) fn landlock_version() -> io::Result<i32> {
    const ASK_FOR_VERSION: u32 = 1;
    let no_rules = ptr::null::<u8>();
    // SAFETY: with this flag the call reads no memory.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            no_rules,
            0_usize,
            ASK_FOR_VERSION,
        )
    };
    Ok(checked(version)? as i32)
}

/// Closes the descriptors above 2 that are not close-on-exec.
pub(super) fn close_inherited() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        let number = entry?.file_name().to_str().and_then(|it| it.parse().ok());
        if let Some(number @ 3..) = number {
            // SAFETY: Rust opens all as close-on-exec, so nothing in this process owns one that is not.
            unsafe {
                if libc::fcntl(number, libc::F_GETFD) == 0 {
                    libc::close(number);
                }
            }
        }
    }
    Ok(())
}

/// Root would get them back by running any program, but not once it has forsworn new privileges,
/// as Landlock and seccomp make it do.
pub(super) fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut this_process, none) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: these have the layouts of the call's header and of its two sets of three words.
    checked(unsafe { libc::syscall(libc::SYS_capset, &raw mut this_process, &raw const none) })
        .map(drop)
}

/// Returns the child in the parent, and `None` in the child. The process must have one thread.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: with no other thread, no lock is held, and the child may do anything.
    checked(unsafe { libc::fork() }).map(Pid::from_raw)
}

/// Ends the process without running what the worker's copy of it will run at its own end.
pub(super) fn exit(code: i32) -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(code) }
}

pub(super) fn die_of(signal: i32) -> ! {
    let _at_worst_a_core = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
    // SAFETY: an all-zero set is the empty one, and no handler is installed.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &zeroed(), ptr::null_mut());
        libc::raise(signal);
    }
    exit(128 + signal)
}

/// Signals that are read instead of delivered, until this is dropped.
pub(super) struct Signals {
    file: File,
    blocked_before: libc::sigset_t,
}

impl Signals {
    pub(super) fn catch(signals: impl Iterator<Item = Signal>) -> io::Result<Self> {
        // SAFETY: an all-zero set is the empty one, each pointer is to a live set, and the
        // descriptor is new.
        unsafe {
            let (mut set, mut blocked_before) = (zeroed(), zeroed());
            for signal in signals {
                libc::sigaddset(&mut set, signal.as_raw());
            }
            // If it was inherited as ignored, no child could be waited for.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            let file = File::from_raw_fd(checked(libc::signalfd(-1, &set, libc::SFD_CLOEXEC))?);
            checked(libc::sigprocmask(
                libc::SIG_BLOCK,
                &set,
                &mut blocked_before,
            ))?;
            Ok(Self {
                file,
                blocked_before,
            })
        }
    }

    pub(super) fn next(&self) -> io::Result<i32> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.file).read_exact(&mut record)?;
        let [a, b, c, d, ..] = record;
        Ok(i32::from_ne_bytes([a, b, c, d]))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        // SAFETY: the pointer is to a live set.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.blocked_before, ptr::null_mut()) };
    }
}

/// Waits until one of the descriptors can be read or has ended, and returns the events of each.
pub(super) fn poll<const N: usize>(awaited: [Option<BorrowedFd<'_>>; N]) -> io::Result<[i16; N]> {
    let mut entries = awaited.map(|it| libc::pollfd {
        fd: it.map_or(-1, |it| it.as_raw_fd()),
        events: libc::POLLIN,
        revents: 0,
    });
    // SAFETY: the array has `N` entries.
    match checked(unsafe { libc::poll(entries.as_mut_ptr(), N as _, -1) }) {
        Err(cause) if cause.kind() != io::ErrorKind::Interrupted => Err(cause),
        _ => Ok(entries.map(|it| it.revents)),
    }
}

/// A control message that carries one descriptor.
#[repr(C)]
struct Parcel {
    header: libc::cmsghdr,
    descriptor: RawFd,
}

impl Parcel {
    fn of(descriptor: RawFd) -> Self {
        // SAFETY: the header is plain numbers, with padding fields on some systems.
        let mut header: libc::cmsghdr = unsafe { zeroed() };
        header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<RawFd>()) as _;
        (header.cmsg_level, header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        Self { header, descriptor }
    }

    /// Calls `transfer` with a message of one byte and this parcel.
    fn pass(&mut self, transfer: impl FnOnce(&mut libc::msghdr) -> isize) -> io::Result<isize> {
        let mut byte = 0_u8;
        let mut data = libc::iovec {
            iov_base: (&raw mut byte).cast(),
            iov_len: 1,
        };
        // SAFETY: it is plain numbers and pointers that may be null.
        let mut message: libc::msghdr = unsafe { zeroed() };
        (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
        message.msg_control = ptr::from_mut(self).cast();
        message.msg_controllen = size_of::<Self>() as _;
        checked(transfer(&mut message))
    }
}

pub(super) fn send_descriptor(socket: &UnixStream, descriptor: &OwnedFd) -> io::Result<()> {
    // SAFETY: all that the message points to lives until `pass` returns.
    let send = |it: &mut _| unsafe { libc::sendmsg(socket.as_raw_fd(), it, libc::MSG_NOSIGNAL) };
    Parcel::of(descriptor.as_raw_fd()).pass(send).map(drop)
}

/// `None` if the other end closes without sending one.
pub(super) fn receive_descriptor(socket: &UnixStream) -> Option<OwnedFd> {
    let mut parcel = Parcel::of(-1);
    // SAFETY: all that the message points to lives until `pass` returns.
    let receive = |it: &mut _| unsafe { libc::recvmsg(socket.as_raw_fd(), it, 0) };
    parcel.pass(receive).ok()?;
    // SAFETY: the kernel has just opened it for this process.
    (parcel.descriptor >= 0).then(|| unsafe { OwnedFd::from_raw_fd(parcel.descriptor) })
}

/// Installs a seccomp filter, and returns the descriptor on which its questions arrive.
pub(super) fn install_with_listener(program: &[seccompiler::sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog {
        len: program.len().try_into().map_err(io::Error::other)?,
        filter: program.as_ptr().cast_mut().cast(),
    };
    // Once the warden is at work, a signal must not make the call seem to have failed.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: both kinds of instruction have the kernel's layout, it only reads them, and the
    // descriptor is new.
    unsafe {
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        let listener = checked(libc::syscall(
            libc::SYS_seccomp,
            mode,
            flags,
            &raw const program,
        ))?;
        Ok(OwnedFd::from_raw_fd(listener as RawFd))
    }
}

pub(super) fn next_question(listener: &OwnedFd) -> io::Result<libc::seccomp_notif> {
    // SAFETY: it is plain numbers, which the kernel wants zeroed, and is what this request fills.
    unsafe {
        let mut question: libc::seccomp_notif = zeroed();
        checked(libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_RECV,
            &raw mut question,
        ))?;
        Ok(question)
    }
}

pub(super) fn still_waits(listener: &OwnedFd, id: u64) -> Result<(), Errno> {
    // SAFETY: this request reads one `u64`.
    let result = unsafe {
        libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_ID_VALID,
            &raw const id,
        )
    };
    checked(result).map(drop).map_err(|_| Errno::SRCH)
}

/// What becomes of a call that does not fail.
pub(super) enum Answer {
    /// It returns 0 without running.
    Done,
    /// The kernel runs it.
    GoOn,
}

pub(super) fn answer(listener: &OwnedFd, id: u64, answer: Result<Answer, Errno>) -> io::Result<()> {
    let (error, flags) = match answer {
        Ok(Answer::Done) => (0, 0),
        Ok(Answer::GoOn) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Err(cause) => (-cause.raw_os_error(), 0),
    };
    let mut response = libc::seccomp_notif_resp {
        id,
        val: 0,
        error,
        flags,
    };
    // SAFETY: this request reads one response.
    checked(unsafe {
        libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_SEND,
            &raw mut response,
        )
    })
    .map(drop)
}
