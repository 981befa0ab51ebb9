//! The process that stays above a worker, and ends all that the worker has started.
//!
//! It is a subreaper, so a descendant that leaves its group, its session or its parent is still
//! below it. It keeps the worker's descriptors open, so the host sees them close only when all is over.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};

use super::{questions, sys};
use crate::confinement::reach::Reach;
use crate::processes::Process;

const ENDINGS: [Signal; 4] = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT];

pub(super) struct Warden {
    host: Option<Pid>,
    signals: sys::Signals,
}

impl Warden {
    /// Does all that can fail, before there is a worker.
    pub(super) fn prepare() -> io::Result<Self> {
        let host = process::getppid();
        let signals = sys::Signals::catch(ENDINGS.into_iter().chain([Signal::CHILD]))?;
        process::set_child_subreaper(Some(process::getpid()))?;
        // This also comes when only the thread that started us ends, so it is just a cue to look.
        process::set_parent_process_death_signal(Some(Signal::CHILD))?;
        // A `SIGKILL` to the host's group must spare the one that cleans up.
        if process::getpgrp() != process::getpid() {
            process::setpgid(None, None)?;
        }
        Ok(Self { host, signals })
    }

    pub(super) fn watch(self, worker: Pid, to_worker: &UnixStream, reach: &Reach) -> ! {
        let listener = sys::receive_descriptor(to_worker);
        let status = self.serve(worker, listener, reach);
        end_descendants();
        match status.map(|it| (it.exit_status(), it.terminating_signal())) {
            Some((Some(code), _)) => sys::exit(code),
            Some((_, Some(signal))) => sys::die_of(signal),
            _ => sys::die_of(libc::SIGTERM),
        }
    }

    /// Returns how the worker ended, or `None` if it is to be ended.
    fn serve(
        &self,
        worker: Pid,
        mut listener: Option<OwnedFd>,
        reach: &Reach,
    ) -> Option<WaitStatus> {
        loop {
            while let Ok(Some((child, status))) = process::wait(WaitOptions::NOHANG) {
                if child == worker {
                    return Some(status);
                }
            }
            if process::getppid() != self.host {
                return None;
            }
            let awaited = [
                Some(self.signals.as_fd()),
                listener.as_ref().map(AsFd::as_fd),
            ];
            let [signalled, asked] = sys::poll(awaited).ok()?;
            if signalled != 0 && self.signals.next().ok()? != libc::SIGCHLD {
                return None;
            }
            match &listener {
                Some(listener) if asked & libc::POLLIN != 0 => questions::answer(listener, reach),
                Some(_) if asked != 0 => listener = None,
                _ => {}
            }
        }
    }
}

/// Kills only children, whose numbers are nobody else's until they are reaped. Theirs come next.
fn end_descendants() {
    loop {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(_none_left) => return,
            }
        }
        let children = Process::all().filter(|it| it.is_child());
        let kill = |it: Process| Some(process::kill_process(Pid::from_raw(it.id)?, Signal::KILL));
        let results = Vec::from_iter(children.filter_map(kill));
        // An unconfined plugin can start another user's process, as through `sudo`.
        if !results.is_empty() && results.iter().all(|it| *it == Err(Errno::PERM)) {
            return;
        }
        thread::sleep(Duration::from_millis(1));
    }
}
