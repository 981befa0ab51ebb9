//! The processes that plugins have started. Each leads a group, so its descendants end with it.

use std::time::Duration;

use hookhost_context::Lifeline;
use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

use crate::ids::InstanceId;
use crate::outstanding::Outstanding;

/// How often a wait looks whether they have ended.
const POLL: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(crate) struct Children {
    groups: Mutex<Vec<Group>>,
    /// Their output that is still on its way to the log.
    pub(crate) logging: Outstanding,
}

struct Group {
    owner: InstanceId,
    id: Pid,
    _lifeline: Lifeline,
}

impl Children {
    pub(crate) fn add(&self, owner: InstanceId, pid: u32) {
        if let Some(id) = Pid::from_raw(pid.cast_signed()) {
            let _lifeline = Lifeline::tie(pid);
            self.living().push(Group {
                owner,
                id,
                _lifeline,
            });
        }
    }

    /// Gives them `grace` to finish, half as long again to obey `SIGTERM`, and then kills them.
    pub(crate) async fn end(&self, grace: Duration) {
        self.wait(grace).await;
        for signal in [Signal::TERM, Signal::KILL] {
            self.signal(signal, |_| true);
            self.wait(grace / 2).await;
        }
        let _held_open = tokio::time::timeout(grace / 2, self.logging.wait_for_none()).await;
    }

    pub(crate) fn kill(&self) {
        self.signal(Signal::KILL, |_| true);
    }

    async fn wait(&self, limit: Duration) {
        let none_left = async {
            while !self.living().is_empty() {
                tokio::time::sleep(POLL).await;
            }
        };
        let _some_left = tokio::time::timeout(limit, none_left).await;
    }

    pub(crate) fn signal(&self, signal: Signal, chosen: impl Fn(InstanceId) -> bool) {
        for group in self.living().iter().filter(|group| chosen(group.owner)) {
            let _already_gone = process::kill_process_group(group.id, signal);
        }
    }

    fn living(&self) -> parking_lot::MutexGuard<'_, Vec<Group>> {
        let mut groups = self.groups.lock();
        groups.retain(|group| {
            process::test_kill_process_group(group.id).is_ok() && !is_reused(group.id)
        });
        groups
    }
}

/// The number of a group that has ended can be given to a process that is not our child.
fn is_reused(pid: Pid) -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    matches!(process::waitid(WaitId::Pid(pid), peek), Err(Errno::CHILD))
        && process::test_kill_process(pid).is_ok()
}
