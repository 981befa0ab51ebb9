//! Asking path guards about the files that a shell command names.

use std::ops::ControlFlow::Continue;

use super::{Flow, Run};
use crate::script::Session;
use crate::shell::named_files;
use crate::table::Handler;
use crate::{Decision, Verdict};

/// The files for each [`Use`](crate::shell::Use), worked out for the first guard that needs them.
#[derive(Default)]
pub(super) struct ShellFiles([Option<Result<Vec<String>, String>>; 2]);

impl<'a, S: Session> Run<'a, S> {
    pub(super) async fn ask_about_shell_files(
        &mut self,
        guard: &'a Handler,
        files: &mut ShellFiles,
    ) -> Flow {
        let Some(used) = guard.shell_files else {
            return Continue(());
        };
        let find = || named_files(self.shell_reader, self.payload, used, self.settings);
        let paths = match &*files.0[used as usize].get_or_insert_with(find) {
            Ok(paths) => paths,
            Err(cause) => {
                let reason = format!("{} cannot judge this command: {cause}", guard.owner.id);
                return self.deny_unjudged(guard, reason);
            }
        };
        let was_unanswered = self.verdict.decision == Decision::None;
        for path in paths {
            let flow = self.call(guard, Some(path)).await;
            if flow.is_break() {
                // The model must learn which of the command's files is in the way.
                let reason = self.verdict.reason.get_or_insert_default();
                if !reason.contains(path) {
                    *reason = format!("{reason} (the command {used} {path})");
                }
                return flow;
            }
        }
        // "allow" may answer a prompt, and this guard has not seen what else the command does.
        if was_unanswered && self.verdict.decision == Decision::Allow {
            self.verdict = Verdict::none();
        }
        Continue(())
    }
}
