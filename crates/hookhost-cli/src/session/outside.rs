//! What plugins reach through `client` and `$` while a session runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hookhost::context::{Client, Context, Output, Reply, Request};
use hookhost::{Builder, Object, async_trait};
use serde_json::{Value, json};

use super::Replies;

/// Gives the session's replies and notes the calls. Clones share both.
#[derive(Clone, Default)]
pub(crate) struct Outside(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    replies: Arc<Replies>,
    calls: Calls,
}

/// What the plugins asked for, in order.
#[derive(Debug, Default)]
pub(crate) struct Calls {
    /// Each call's name, with its `path`, `query` and `body`.
    pub(crate) client: Vec<(String, Value)>,
    pub(crate) commands: Vec<String>,
    /// The commands that had no reply where others have one, and so did not run.
    pub(crate) unanswered: Vec<String>,
}

impl Outside {
    /// Stands between the plugins of `builder` and their client and shell.
    pub(crate) fn attach(&self, builder: Builder) -> Builder {
        let outside = self.clone();
        builder.adapt_context(move |usual| {
            let (for_commands, outside) = (outside.clone(), outside.clone());
            (usual.clone())
                .with_client(Arc::new(Relay { outside, usual }))
                .with_shell_stand_in(move |command| for_commands.run(command))
        })
    }

    pub(crate) fn reply_with(&self, replies: Arc<Replies>) {
        self.state().replies = replies;
    }

    /// The calls since this was last asked.
    pub(crate) fn take_calls(&self) -> Calls {
        std::mem::take(&mut self.state().calls)
    }

    /// Whether those calls pass `test`.
    pub(crate) fn calls_are(&self, test: impl FnOnce(&Calls) -> bool) -> bool {
        test(&self.state().calls)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self, command: &str) -> Option<Output> {
        let State { replies, calls } = &mut *self.state();
        calls.commands.push(command.to_owned());
        let unanswered = || {
            calls.unanswered.push(command.to_owned());
            Output::new(127, "", "the session has no reply to this command\n")
        };
        (replies.stand_in_for_commands())
            .then(|| replies.to_command(command).unwrap_or_else(unanswered))
    }

    fn call(&self, request: &Request) -> Option<Reply> {
        let query = request.query.iter().cloned();
        let query = Object::from_iter(query.map(|(name, value)| (name, value.into())));
        let call = json!({ "path": request.path, "query": query, "body": request.body });
        let mut state = self.state();
        state.calls.client.push((request.operation.clone(), call));
        state.replies.to_call(&request.operation)
    }
}

/// Passes what has no reply on to the client that the host would have had.
struct Relay {
    outside: Outside,
    usual: Context,
}

#[async_trait]
impl Client for Relay {
    async fn send(&self, request: Request) -> Reply {
        match self.outside.call(&request) {
            Some(reply) => reply,
            None => self.usual.client().send(request).await,
        }
    }
}
