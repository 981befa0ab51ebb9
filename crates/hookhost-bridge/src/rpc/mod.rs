//! JSON-RPC 2.0, for hosts that are written in other languages.

mod inbox;
pub(crate) mod lines;
mod methods;
pub(crate) mod outbox;
mod peer;
mod server;
pub(crate) mod wire;

use std::fmt;
use std::sync::Arc;

use hookhost::context::{Client, Level};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::inbox::Delivery;
use self::lines::Lines;
use self::methods::{Caller, Methods};
use self::outbox::Outbox;
use self::peer::{CallerClient, Peer};
use crate::Bridge;

/// A JSON-RPC connection, one message to a line.
///
/// It exists before the host does, because plugins log and call the client while they load.
/// Requests that arrive meanwhile wait for [`serve`](Self::serve).
pub struct Rpc {
    peer: Arc<Peer>,
    requests: mpsc::UnboundedReceiver<Delivery>,
    follows_edits: bool,
    caller: Option<Caller>,
    _reader: AbortOnDropHandle<()>,
}

impl Rpc {
    /// Starts reading and writing. A line of more than `max_line` bytes is answered with an error.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn new(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        max_line: usize,
    ) -> Self {
        let peer = Arc::new(Peer::new(Outbox::new(output)));
        let (deliveries, requests) = mpsc::unbounded_channel();
        let lines = Lines::new(input, max_line);
        let reader = tokio::spawn(inbox::read(lines, peer.clone(), deliveries));
        Self {
            peer,
            requests,
            follows_edits: false,
            caller: None,
            _reader: AbortOnDropHandle::new(reader),
        }
    }

    /// [Refreshes](hookhost::Host::refresh) the host before each request that depends on the plugins.
    /// Off by default.
    #[must_use]
    pub fn follow_edits(mut self, follow: bool) -> Self {
        self.follows_edits = follow;
        self
    }

    /// Says that the caller works for this agent, so that the bridge's [clerk](Bridge::clerk) hears
    /// of its actions. Unless it `can_ask` the user, it takes an "ask" for a denial.
    #[must_use]
    #[doc(hidden)]
    pub fn for_agent(mut self, name: &'static str, can_ask: bool) -> Self {
        self.caller = Some(Caller { name, can_ask });
        self
    }

    /// A client that sends plugins' calls to the caller. `fallback` answers those for which the
    /// caller reports "method not found".
    pub fn client<F: Client>(&self, fallback: F) -> impl Client + use<F> {
        CallerClient {
            peer: self.peer.clone(),
            fallback,
        }
    }

    /// A function that sends a `log` notification, given the level, the plugin and the text.
    pub fn logger(&self) -> impl Fn(Level, &str, &str) + Send + Sync + use<> {
        let peer = self.peer.clone();
        move |level, plugin, message| {
            let level = level.as_str().to_lowercase();
            peer.notify(
                "log",
                json!({ "level": level, "plugin": plugin, "message": message }),
            );
        }
    }

    /// Answers requests until the caller sends `shutdown` or its input ends, then shuts the host
    /// down.
    pub async fn serve(mut self, bridge: &Bridge) {
        let methods = Methods {
            bridge: bridge.clone(),
            peer: self.peer.clone(),
            follows_edits: self.follows_edits,
            caller: self.caller,
            stopping: CancellationToken::new(),
        };
        server::run(methods, &mut self.requests).await;
        self.peer.outbox.flush().await;
    }
}

impl fmt::Debug for Rpc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rpc").finish_non_exhaustive()
    }
}
