//! The system calls that wait for the warden's answer.
//!
//! A caller's other threads can change a path or a descriptor after it was checked. So the warden
//! never lets a call about a file go on: it opens the file, checks that one, and changes it itself.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_long};
use rustix::fs::{AtFlags, CWD, Gid, Mode, OFlags, ResolveFlags, Timespec, Timestamps, Uid};
use rustix::io::{Errno, Result};

use super::sys::{self, Answer};
use crate::confinement::reach::Reach;
use crate::processes::Process;

/// The calls that change a file's mode, owner or times.
pub(super) const ATTRIBUTES: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchmodat2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];

/// The calls that set a process's limits or its share of the machine, and the argument that names it.
pub(super) const TUNING: [(c_long, u8); 7] = [
    (libc::SYS_prlimit64, 0),
    (libc::SYS_setpriority, 1),
    (libc::SYS_ioprio_set, 1),
    (libc::SYS_sched_setaffinity, 0),
    (libc::SYS_sched_setattr, 0),
    (libc::SYS_sched_setparam, 0),
    (libc::SYS_sched_setscheduler, 0),
];

/// The calls that send a signal, likewise.
pub(super) const SIGNALS: [(c_long, u8); 5] = [
    (libc::SYS_kill, 0),
    (libc::SYS_tkill, 0),
    (libc::SYS_tgkill, 0),
    (libc::SYS_rt_sigqueueinfo, 0),
    (libc::SYS_rt_tgsigqueueinfo, 0),
];

/// Answers the next question. A caller that has ended meanwhile needs none.
pub(super) fn answer(listener: &OwnedFd, reach: &Reach) {
    let Ok(question) = sys::next_question(listener) else {
        return;
    };
    let (call, arguments) = (c_long::from(question.data.nr), question.data.args);
    let answer = match TUNING.iter().chain(&SIGNALS).find(|it| it.0 == call) {
        Some((_, at)) => is_own(arguments[usize::from(*at)] as i32).map(|()| Answer::GoOn),
        None => {
            let read = Caller(question.pid).read(call, arguments);
            // Only while it still waits was the number that of the caller.
            let read = read.and_then(|it| sys::still_waits(listener, question.id).map(|()| it));
            read.and_then(|(file, change)| change.make(&file, reach))
                .map(|()| Answer::Done)
        }
    };
    let _caller_gone = sys::answer(listener, question.id, answer);
}

/// Whether a process, or for a negative number a group, is the plugin's.
fn is_own(target: i32) -> Result<()> {
    let process = match target {
        -1 => return Err(Errno::PERM),
        // A group lies within one session, and no stranger shares a session with the plugin.
        ..0 => Process::all().find(|it| it.group == target.wrapping_neg()),
        _ => Process::of(target),
    };
    match process.ok_or(Errno::SRCH)?.is_descendant() {
        true => Ok(()),
        false => Err(Errno::PERM),
    }
}

enum Change {
    Mode(Mode),
    Owner(Option<Uid>, Option<Gid>),
    Times(Timestamps),
}

impl Change {
    fn mode(mode: u64) -> Self {
        Self::Mode(Mode::from_raw_mode(mode as u32))
    }

    fn owner(user: u64, group: u64) -> Self {
        let given = |id: u64| Some(id as u32).filter(|it| *it != u32::MAX);
        Self::Owner(
            given(user).map(Uid::from_raw),
            given(group).map(Gid::from_raw),
        )
    }

    fn make(self, file: &OwnedFd, reach: &Reach) -> Result<()> {
        let link = format!("/proc/self/fd/{}", file.as_raw_fd());
        let path = fs::read_link(&link).map_err(|_| Errno::ACCESS)?;
        if !reach.write().any(|it| path.starts_with(it)) {
            return Err(Errno::ACCESS);
        }
        match self {
            Self::Mode(mode) => rustix::fs::chmod(link, mode),
            Self::Owner(user, group) => rustix::fs::chown(link, user, group),
            Self::Times(times) => rustix::fs::utimensat(CWD, link, &times, AtFlags::empty()),
        }
    }
}

/// The thread that asks.
struct Caller(u32);

impl Caller {
    /// The file that a call is about, and what it would change.
    fn read(&self, call: c_long, [a, b, c, d, e, _]: [u64; 6]) -> Result<(OwnedFd, Change)> {
        let at = |path, flags: u64| self.file(a as i32, path, flags as i32);
        Ok(match call {
            libc::SYS_fchmod => (self.descriptor(a as i32)?, Change::mode(b)),
            libc::SYS_fchmodat => (at(b, 0)?, Change::mode(c)),
            libc::SYS_fchmodat2 => (at(b, d)?, Change::mode(c)),
            libc::SYS_fchown => (self.descriptor(a as i32)?, Change::owner(b, c)),
            libc::SYS_fchownat => (at(b, e)?, Change::owner(c, d)),
            libc::SYS_utimensat if b == 0 => (self.descriptor(a as i32)?, self.times(c)?),
            libc::SYS_utimensat => (at(b, d)?, self.times(c)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => (self.file(AT_FDCWD, a, 0)?, Change::mode(b)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chown => (self.file(AT_FDCWD, a, 0)?, Change::owner(b, c)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_lchown => (
                self.file(AT_FDCWD, a, AT_SYMLINK_NOFOLLOW)?,
                Change::owner(b, c),
            ),
            _ => return Err(Errno::NOSYS),
        })
    }

    /// Up to `length` bytes of its memory, fewer where that ends.
    fn memory(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let memory = File::open(format!("/proc/{}/mem", self.0)).map_err(|_| Errno::PERM)?;
        let mut bytes = vec![0; length];
        let read = (memory.read_at(&mut bytes, address)).map_err(|_| Errno::FAULT)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    fn times(&self, address: u64) -> Result<Change> {
        let mut numbers = [0, libc::UTIME_NOW, 0, libc::UTIME_NOW];
        if address != 0 {
            let bytes = self.memory(address, size_of_val(&numbers))?;
            let words: [_; 4] = bytes.as_chunks().0.try_into().map_err(|_| Errno::FAULT)?;
            numbers = words.map(i64::from_ne_bytes);
        }
        let time = |at: usize| Timespec {
            tv_sec: numbers[at],
            tv_nsec: numbers[at + 1],
        };
        Ok(Change::Times(Timestamps {
            last_access: time(0),
            last_modification: time(2),
        }))
    }

    fn descriptor(&self, number: i32) -> Result<OwnedFd> {
        let link = match number {
            AT_FDCWD => format!("/proc/{}/cwd", self.0),
            _ => format!("/proc/{}/fd/{number}", self.0),
        };
        rustix::fs::open(link, OFlags::PATH, Mode::empty()).map_err(|cause| match cause {
            Errno::NOENT => Errno::BADF,
            other => other,
        })
    }

    fn file(&self, folder: i32, address: u64, flags: i32) -> Result<OwnedFd> {
        let bytes = self.memory(address, libc::PATH_MAX as usize)?;
        let end = (bytes.iter().position(|it| *it == 0)).ok_or(Errno::NAMETOOLONG)?;
        let path = OsStr::from_bytes(&bytes[..end]);
        if path.is_empty() && flags & AT_EMPTY_PATH != 0 {
            return self.descriptor(folder);
        }
        // C libraries name a descriptor so, and here `self` would be the warden.
        let number = path
            .to_str()
            .and_then(|it| it.strip_prefix("/proc/self/fd/")?.parse().ok());
        if let Some(number) = number {
            return self.descriptor(number);
        }
        let start = self.descriptor(if bytes[0] == b'/' { AT_FDCWD } else { folder })?;
        let mut how = OFlags::PATH;
        how.set(OFlags::NOFOLLOW, flags & AT_SYMLINK_NOFOLLOW != 0);
        // Through a link in `/proc`, a file of another container could pass for one of the plugin's.
        rustix::fs::openat2(start, path, how, Mode::empty(), ResolveFlags::NO_MAGICLINKS)
    }
}
