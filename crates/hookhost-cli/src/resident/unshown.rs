//! Some agents show a notice only at some events. It waits here for the next of those.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use hookhost_bridge::{Answer, Message};

/// Past this many, the oldest is dropped. A session that ends may leave some behind.
const KEPT: usize = 200;

/// Lines for the user, each with its session.
#[derive(Default)]
pub(super) struct Unshown(Mutex<VecDeque<(String, String)>>);

impl Unshown {
    /// Keeps the answer's notices if the agent will not show them, and otherwise adds those kept.
    pub(super) fn carry(&self, message: &Message, mut answer: Answer) -> Answer {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let session = message.session_id();
        if message.event().shows_notices() {
            for (_, line) in kept.iter().filter(|(of, _)| of == session) {
                if !answer.notices().is_some_and(|it| it.contains(line)) {
                    answer = answer.with_notice(line);
                }
            }
            kept.retain(|(of, _)| of != session);
            return answer;
        }
        for line in answer.notices().unwrap_or_default().lines() {
            let entry = (session.to_owned(), line.to_owned());
            if !kept.contains(&entry) {
                kept.push_back(entry);
            }
        }
        let excess = kept.len().saturating_sub(KEPT);
        kept.drain(..excess);
        answer
    }
}
