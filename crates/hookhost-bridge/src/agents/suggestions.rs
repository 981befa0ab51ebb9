//! Where an agent takes no rewrite, the call is denied and the model is told the input to use. A
//! plugin that adds to every command would add to that one too, and no call would ever run.

use std::collections::VecDeque;

use parking_lot::Mutex;
use serde_json::Value;

use super::Message;
use super::stamp::digest;

/// More than the calls that agents make at once.
const REMEMBERED: usize = 64;

/// The latest inputs that the model was told to use. Guards have passed each as it is.
#[derive(Default)]
pub(crate) struct Suggestions(Mutex<VecDeque<u64>>);

impl Suggestions {
    /// Notes that the call in `message` is to be made again with `input`.
    pub(super) fn add(&self, message: &Message, input: &Value) {
        let mut open = self.0.lock();
        if open.len() == REMEMBERED {
            open.pop_front();
        }
        open.push_back(key(message, input));
    }

    /// Whether this call follows a suggestion, which it uses up.
    pub(super) fn take(&self, message: &Message) -> bool {
        let (mut open, key) = (self.0.lock(), key(message, message.tool_input()));
        let index = open.iter().position(|it| *it == key);
        index.and_then(|index| open.remove(index)).is_some()
    }

    pub(crate) fn forget(&self) {
        self.0.lock().clear();
    }
}

fn key(message: &Message, input: &Value) -> u64 {
    let (session, tool) = (message.session_id(), message.tool_name());
    digest((session, &message.fields.cwd, tool, input))
}
