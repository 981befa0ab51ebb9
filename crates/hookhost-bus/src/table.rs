//! The handlers in the order they run: an immutable table that a reload swaps whole.

use std::sync::Arc;

use crate::events::Lane;
use crate::plugin::Callee;
use crate::script::Failure;
use crate::shell::Use;
use crate::stats::Counters;
use crate::{HookKind, HookPoint, Plugin};

/// What the bus keeps for a plugin id, across reloads.
pub(crate) struct Owner {
    pub(crate) id: Arc<str>,
    pub(crate) counters: Counters,
    /// Events waiting for this plugin's Rust handlers.
    pub(crate) lane: Lane,
}

pub(crate) struct Handler {
    pub(crate) owner: Arc<Owner>,
    pub(crate) point: HookPoint,
    pub(crate) callee: Callee,
    /// If it fails, the result that it was given is kept from the model.
    pub(crate) withholds: bool,
    /// Which of the files that a shell command names it is asked about.
    pub(crate) shell_files: Option<Use>,
    /// No overseer can lift its denial.
    pub(crate) is_mandatory: bool,
}

impl Handler {
    pub(crate) fn is_script(&self) -> bool {
        matches!(self.callee, Callee::Script { .. })
    }

    /// Reports a failure that does not deny anything.
    pub(crate) fn log(&self, failure: &Failure) {
        tracing::error!(plugin = &*self.owner.id, "{} failed: {failure}", self.point);
    }
}

#[derive(Default)]
pub(crate) struct Table {
    /// By [`HookKind`]. For a tool call, this is its first stage.
    chains: [Vec<Arc<Handler>>; HookKind::ALL.len()],
    pub(crate) file_stage: Vec<Arc<Handler>>,
    pub(crate) shell_stage: Vec<Arc<Handler>>,
    pub(crate) permission_stage: Vec<Arc<Handler>>,
    /// One bit for each kind that has a handler.
    pub(crate) heard: u64,
    /// One bit for each kind that has a script handler.
    pub(crate) scripted: u64,
}

impl Table {
    pub(crate) fn add(&mut self, plugin: &Plugin, owner: &Arc<Owner>) {
        for (point, callee) in plugin.handlers.iter().cloned() {
            let handler = Arc::new(Handler {
                owner: owner.clone(),
                withholds: plugin.withholds && point == HookPoint::ToolsResult,
                shell_files: Use::guarded_at(&point).filter(|_| plugin.judges_shell_files),
                is_mandatory: plugin.is_mandatory(),
                point,
                callee,
            });
            for &kind in handler.point.kinds() {
                self.heard |= kind.bit();
                if handler.is_script() {
                    self.scripted |= kind.bit();
                }
                let chain = match (&handler.point, kind) {
                    (HookPoint::FileBeforeEdit, _) => &mut self.file_stage,
                    (HookPoint::ShellBeforeExecute | HookPoint::AnyShell, _) => {
                        &mut self.shell_stage
                    }
                    (HookPoint::Permission(_) | HookPoint::AnyPermission, HookKind::ToolCall) => {
                        &mut self.permission_stage
                    }
                    _ => &mut self.chains[kind as usize],
                };
                chain.push(handler.clone());
            }
        }
    }

    pub(crate) fn chain(&self, kind: HookKind) -> &[Arc<Handler>] {
        &self.chains[kind as usize]
    }
}
