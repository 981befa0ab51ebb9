//! The processes that plugins have started. Each leads a group, so its descendants end with it.

use std::rc::Rc;
use std::time::Duration;

use deno_core::{OpState, op2};
use hookhost_context::Lifeline;
use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

use crate::registry::InstanceId;
use crate::shared::Outstanding;
use crate::vm::state::State;
use crate::watchdog::TICK;

#[derive(Default)]
pub(crate) struct Children {
    groups: Mutex<Vec<Group>>,
    /// Their output that is still on its way to the log.
    pub(super) logging: Outstanding,
}

struct Group {
    owner: InstanceId,
    id: Pid,
    _lifeline: Lifeline,
}

impl Children {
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
                tokio::time::sleep(TICK).await;
            }
        };
        let _some_left = tokio::time::timeout(limit, none_left).await;
    }

    fn signal(&self, signal: Signal, chosen: impl Fn(InstanceId) -> bool) {
        for group in self.living().iter().filter(|group| chosen(group.owner)) {
            let _already_gone = process::kill_process_group(group.id, signal);
        }
    }

    fn living(&self) -> parking_lot::MutexGuard<'_, Vec<Group>> {
        let mut groups = self.groups.lock();
        groups.retain(|group| {
            process::test_kill_process_group(group.id).is_ok() && !is_stranger(group.id)
        });
        groups
    }
}

/// The number of a group that has ended can be given to a process that is not our child.
fn is_stranger(pid: Pid) -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    matches!(process::waitid(WaitId::Pid(pid), peek), Err(Errno::CHILD))
        && process::test_kill_process(pid).is_ok()
}

#[op2(fast)]
pub(super) fn op_hookhost_expect_child() {
    Lifeline::prepare();
}

#[op2(fast)]
pub(super) fn op_hookhost_own_child(state: &OpState, instance: u32, pid: u32) {
    let state = state.borrow::<Rc<State>>();
    let Some(id) = Pid::from_raw(pid.cast_signed()) else {
        return;
    };
    let group = Group {
        owner: InstanceId(instance),
        id,
        _lifeline: Lifeline::tie(pid),
    };
    let children = &state.shared.children;
    children.living().push(group);
    if state
        .shared
        .closing
        .load(std::sync::atomic::Ordering::SeqCst)
    {
        children.kill();
    }
}

/// Asks an unloaded plugin's children to end. One that refuses is killed at shutdown.
#[op2(fast)]
pub(super) fn op_hookhost_end_children(state: &OpState, instance: u32) {
    let children = &state.borrow::<Rc<State>>().shared.children;
    children.signal(Signal::TERM, |owner| owner == InstanceId(instance));
}

/// Whether a signal sent to `pid` would reach this process.
#[op2(fast)]
pub(super) fn op_hookhost_signals_host(pid: i32) -> bool {
    let (own, group) = (process::getpid(), process::getpgrp());
    [
        0,
        -1,
        own.as_raw_nonzero().get(),
        -group.as_raw_nonzero().get(),
    ]
    .contains(&pid)
}
