//! A prompt or a slash command.

use hookhost::hooks::{CommandCall, Event, Hook};
use serde_json::{Value, json};

use super::Exchange;
use crate::agents::Answer;
use crate::bridge::objection;

impl Exchange<'_> {
    pub(super) async fn prompt(&mut self) -> Answer {
        let prompt = self.message.fields.prompt.as_deref().unwrap_or_default();
        let mut entry = self.draft_prompt(prompt).await;
        let (mut hook, hearing) = self.hear_draft(&mut entry).await;
        if let Some(reason) = objection(&hearing.verdict) {
            hearing.close(&mut hook, true);
            return self.deny(&reason);
        }
        // No agent lets a hook replace the prompt, but most take text to go with it.
        let text = entry.text();
        let is_applied = match text.split_once(prompt) {
            Some((before, after)) => self.add_to_prompt(&format!("{before}\n{after}")),
            None => self.instead(&text, "the prompt"),
        };
        hearing.close(&mut hook, is_applied);
        self.accept_prompt(prompt, entry).await;
        Answer::default()
    }

    /// What is too long to go with the prompt goes piece by piece.
    fn add_to_prompt(&mut self, text: &str) -> bool {
        if self
            .agent
            .limits
            .context
            .is_some_and(|limit| text.len() > limit)
        {
            self.send(text);
            return true;
        }
        self.add(text, "the prompt")
    }

    pub(super) async fn slash_command(&mut self) -> Answer {
        let (session, fields) = (self.message.own_session(), &self.message.fields);
        let name = fields.command_name.as_deref().unwrap_or_default();
        let arguments = fields.command_args.as_deref().unwrap_or_default();
        let mut hook = CommandCall::new(name, arguments)
            .in_session(session)
            .with_input("origin", self.message.origin());
        let hearing = self.hear(&mut hook).await;
        if let Some(reason) = objection(&hearing.verdict) {
            hearing.close(&mut hook, true);
            return self.deny(&reason);
        }
        let text = text_of(hook.parts());
        let is_applied = if hook.arguments() == arguments {
            self.add(&text, "a slash command")
        } else {
            let text = format!("The arguments of /{name} are: {}\n{text}", hook.arguments());
            self.instead(&text, "a slash command's arguments")
        };
        hearing.close(&mut hook, is_applied);
        let executed = json!({ "name": name, "arguments": arguments, "sessionID": session });
        self.emit(Event::new("command.executed", executed)).await;
        Answer::default()
    }
}

fn text_of(parts: &[Value]) -> String {
    Vec::from_iter(parts.iter().filter_map(|part| part["text"].as_str())).join("\n")
}
