//! The action that a message asks leave for.

use std::path::Path;

use hookhost::Host;

use super::call::Call;
use super::{Message, Moment};
use crate::decisions::{Action, Step};

impl Message {
    /// What it asks leave for in `folder`, if anything.
    #[doc(hidden)]
    pub fn action(&self, folder: &Path) -> Option<Action> {
        self.action_of(folder, || Call::new(self, folder))
    }

    /// Like [`action`](Self::action), with the host's custom tools under their own names.
    pub(super) fn action_for(&self, host: &Host) -> Option<Action> {
        let folder = host.directory();
        self.action_of(folder, || {
            Call::new(self, folder).recognising_tools_of(host)
        })
    }

    fn action_of<'a>(&self, folder: &Path, call: impl FnOnce() -> Call<'a>) -> Option<Action> {
        let (event, fields) = (self.event, &self.fields);
        let mut action = Action::new(event.sender_name(), event.name, self.session_id(), folder);
        let step = match event.moment {
            Moment::Prompt => return Some(action.prompt(fields.prompt.as_deref()?)),
            Moment::SlashCommand => {
                let arguments = fields.command_args.as_deref().unwrap_or_default();
                return Some(action.slash_command(fields.command_name.as_deref()?, arguments));
            }
            Moment::ToolCall => Step::Call,
            Moment::Permission => Step::Permission,
            Moment::ToolResult | Moment::ToolFailure => Step::Result,
            _ => return None,
        };
        let call = call();
        action.call_id.clone_from(&fields.tool_use_id);
        let mut action = action.call(step, &call.tool, call.args);
        // Only a built-in tool's arguments say where it runs.
        action.folder = call.cwd;
        Some(match step {
            Step::Result => action.result(
                [&fields.tool_response, &fields.error]
                    .into_iter()
                    .cloned()
                    .collect(),
            ),
            _ => action,
        })
    }
}
