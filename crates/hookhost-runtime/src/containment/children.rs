//! The ops that keep track of plugins' child processes.

use std::rc::Rc;
use std::sync::atomic::Ordering;

use deno_core::{OpState, op2};
use hookhost_context::Lifeline;
use rustix::process::{self, Signal};

use crate::ids::InstanceId;
use crate::vm::state::State;

#[op2(fast)]
pub(super) fn op_hookhost_expect_child() {
    Lifeline::prepare();
}

#[op2(fast)]
pub(super) fn op_hookhost_own_child(state: &OpState, instance: u32, pid: u32) {
    let control = &state.borrow::<Rc<State>>().control;
    control.children.add(InstanceId(instance), pid);
    if control.closing.load(Ordering::SeqCst) {
        control.children.kill();
    }
}

/// Asks an unloaded plugin's children to end. One that refuses is killed at shutdown.
#[op2(fast)]
pub(super) fn op_hookhost_end_children(state: &OpState, instance: u32) {
    let children = &state.borrow::<Rc<State>>().control.children;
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
