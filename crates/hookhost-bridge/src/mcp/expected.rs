//! An agent reports a call of a custom tool up to three times: to its hook, over MCP, and to its
//! hook again with the result. Guards judge it at the first that comes, and its result as it is made.
//!
//! Only a record here spares a judgement, so a lost one means a second judgement and never none.

use std::collections::VecDeque;

use parking_lot::Mutex;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// More than the calls that agents make at once.
const REMEMBERED: usize = 256;

/// A tool and its arguments. MCP has no id that a hook's message is sure to share.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Signature([u8; 32]);

impl Signature {
    pub(crate) fn of(tool: &str, args: &Value) -> Self {
        let mut call = Value::Array(vec![tool.into(), args.clone()]);
        call.sort_all_objects();
        Self(Sha256::digest(call.to_string()).into())
    }
}

/// The agent's ids for a call that guards have let through.
pub(crate) struct Caller {
    pub(crate) session: String,
    pub(crate) call: String,
}

#[derive(Default)]
pub(crate) struct Expected {
    calls: Mutex<VecDeque<(Signature, Caller)>>,
    results: Mutex<VecDeque<Signature>>,
}

impl Expected {
    /// Guards have let this call through at the agent's hook.
    pub(crate) fn expect_call(&self, call: Signature, caller: Caller) {
        push(&mut self.calls.lock(), (call, caller));
    }

    /// Uses up the leave for this call. Of several alike, it is the one whose id is among the
    /// `hints`, or else the latest, since the user may have refused the others.
    pub(super) fn take_call(&self, call: &Signature, hints: &[String]) -> Option<Caller> {
        let mut calls = self.calls.lock();
        let alike = calls.iter().enumerate().filter(|(_, it)| it.0 == *call);
        let (index, _) = alike
            .max_by_key(|(_, (_, it))| (hints.contains(&it.call), hints.contains(&it.session)))?;
        calls.remove(index).map(|(_, caller)| caller)
    }

    /// Ends the leave for all calls of a session.
    pub(crate) fn withdraw(&self, session: &str) {
        self.calls.lock().retain(|(_, it)| it.session != session);
    }

    /// Plugins have had their say on this call's result.
    pub(super) fn expect_result(&self, call: Signature) {
        push(&mut self.results.lock(), call);
    }

    pub(crate) fn take_result(&self, call: &Signature) -> bool {
        let mut results = self.results.lock();
        let index = results.iter().position(|it| it == call);
        index.and_then(|index| results.remove(index)).is_some()
    }
}

fn push<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == REMEMBERED {
        queue.pop_front();
    }
    queue.push_back(item);
}
