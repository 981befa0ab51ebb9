//! Ends plugins' children when this process dies without a shutdown, as by `SIGKILL`.
//!
//! Only another process can do that, since the kernel's own signal for a parent's death follows one
//! thread and reaches no grandchild. So while there are children, a shell waits at the end of a pipe.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, test_kill_process_group};

/// How soon a group that has ended is forgotten. Its number may later be given to a stranger.
const SWEEP_INTERVAL: Duration = Duration::from_millis(500);

static REAPER: Mutex<Reaper> = Mutex::new(Reaper {
    groups: BTreeMap::new(),
    shell: None,
});

/// Until this is dropped, a process group and its descendants end if this process does.
#[derive(Debug)]
#[must_use]
pub struct Lifeline(u64);

impl Lifeline {
    /// Does the slow part of [`tie`](Self::tie), before there is a child that could be missed.
    pub fn prepare() {
        let mut reaper = REAPER.lock();
        if reaper.shell.is_none() {
            reaper.inform();
        }
    }

    /// Ties the group that the process `leader` leads.
    pub fn tie(leader: u32) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        if let Some(id) = Pid::from_raw(leader.cast_signed()) {
            let started = start_time(leader).unwrap_or_default();
            let mut reaper = REAPER.lock();
            reaper.groups.insert(number, Group { id, started });
            reaper.inform();
        }
        Self(number)
    }

    /// Whether the group had a member a moment ago.
    pub(crate) fn is_alive(&self) -> bool {
        REAPER.lock().groups.contains_key(&self.0)
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        let mut reaper = REAPER.lock();
        if reaper.groups.remove(&self.0).is_some() {
            reaper.inform();
        }
    }
}

struct Group {
    id: Pid,
    /// When its leader started, which tells it from a later process with the same number.
    started: String,
}

/// Only Linux shows it, as the 22nd field. The second is a name that may hold anything.
fn start_time(process: u32) -> Option<String> {
    let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    Some(stat.rsplit_once(") ")?.1.split(' ').nth(19)?.to_owned())
}

struct Reaper {
    groups: BTreeMap<u64, Group>,
    shell: Option<Child>,
}

impl Reaper {
    /// Tells the shell which groups there are now, and starts one if none is listening.
    fn inform(&mut self) {
        if let Err(error) = self.send().or_else(|_| self.start()) {
            tracing::warn!("child processes will outlive this host if it is killed: {error}");
        }
    }

    fn send(&mut self) -> io::Result<()> {
        let entry = |group: &Group| format!("{}:{}", group.id.as_raw_nonzero(), group.started);
        let groups = Vec::from_iter(self.groups.values().map(entry));
        let input = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut());
        let input = input.ok_or(io::ErrorKind::NotConnected)?;
        input.write_all((groups.join(" ") + "\n").as_bytes())
    }

    fn start(&mut self) -> io::Result<()> {
        self.stop();
        let (sender, started) = mpsc::channel();
        // The thread that starts a process gets its `SIGCHLD`, which would cut a plugin's call short.
        let sweeper = thread::Builder::new().name("hookhost-lifeline".into());
        sweeper.spawn(move || {
            let shell = spawn_shell();
            let id = shell.as_ref().ok().map(Child::id);
            if let (Ok(()), Some(id)) = (sender.send(shell), id) {
                sweep(id);
            }
        })?;
        self.shell = Some(started.recv().map_err(io::Error::other)??);
        self.send()
    }

    fn stop(&mut self) {
        if let Some(mut shell) = self.shell.take() {
            let _already_gone = shell.kill().and_then(|()| shell.wait());
        }
    }
}

/// In a group of its own, it is spared by a signal to the host's.
fn spawn_shell() -> io::Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", include_str!("reaper.sh"), "hookhost-reaper"])
        .current_dir("/")
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
}

/// Forgets the groups that have ended, and ends `shell` after the last.
fn sweep(shell: u32) {
    loop {
        thread::sleep(SWEEP_INTERVAL);
        let mut reaper = REAPER.lock();
        if reaper.shell.as_ref().map(Child::id) != Some(shell) {
            return;
        }
        let before = reaper.groups.len();
        (reaper.groups).retain(|_, group| test_kill_process_group(group.id).is_ok());
        if reaper.groups.is_empty() {
            return reaper.stop();
        } else if reaper.groups.len() < before {
            reaper.inform();
        }
    }
}
