//! JSON-RPC 2.0, for hosts that are written in other languages.

mod methods;
mod peer;
mod wire;

use std::fmt;
use std::sync::Arc;

use hookhost::context::{Client, Level};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::io::{BufReader, BufWriter};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use self::methods::Server;
use self::peer::{CallerClient, Outgoing, Peer};
use self::wire::{Fault, INVALID_REQUEST, Incoming, Line};
use crate::Bridge;

/// Messages that may wait for a slow reader.
const MAX_QUEUED: usize = 65_536;

/// A JSON-RPC connection, one message to a line.
///
/// It exists before the host does, because plugins log and call the client while they load.
/// Requests that arrive meanwhile wait for [`serve`](Self::serve).
pub struct Rpc {
    peer: Arc<Peer>,
    requests: mpsc::UnboundedReceiver<Line>,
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
        let (outgoing, queue) = mpsc::channel(MAX_QUEUED);
        let peer = Arc::new(Peer::new(outgoing));
        // Unbounded, since a response that a plugin waits for may come after any number of requests.
        let (incoming, requests) = mpsc::unbounded_channel();
        tokio::spawn(write(output, queue));
        let reader = tokio::spawn(read(input, max_line, peer.clone(), incoming));
        Self {
            peer,
            requests,
            _reader: AbortOnDropHandle::new(reader),
        }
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
        let server = Server::new(bridge.clone(), self.peer.clone());
        server.run(&mut self.requests).await;
        self.peer.flush().await;
    }
}

impl fmt::Debug for Rpc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rpc").finish_non_exhaustive()
    }
}

async fn read(
    input: impl AsyncRead + Unpin,
    max_line: usize,
    peer: Arc<Peer>,
    requests: mpsc::UnboundedSender<Line>,
) {
    let mut input = BufReader::new(input);
    let mut is_rest_of_long_line = false;
    loop {
        let mut text = Vec::new();
        let mut limited = (&mut input).take((max_line as u64).saturating_add(1));
        if !matches!(limited.read_until(b'\n', &mut text).await, Ok(1..)) {
            return peer.hang_up();
        }
        let is_cut = text.len() > max_line && !text.ends_with(b"\n");
        if std::mem::replace(&mut is_rest_of_long_line, is_cut) || text.trim_ascii().is_empty() {
            continue;
        }
        let mut line = if is_cut {
            let message = format!("the line is longer than the limit of {max_line} bytes");
            Line::invalid(Fault::new(INVALID_REQUEST, message))
        } else {
            Line::parse(&text)
        };
        for message in std::mem::take(&mut line.messages) {
            match message {
                Incoming::Response(id, outcome) => peer.resolve(&id, outcome),
                request => line.messages.push(request),
            }
        }
        let _shut_down = requests.send(line);
    }
}

async fn write(
    output: impl AsyncWrite + Unpin,
    mut queue: mpsc::Receiver<Outgoing>,
) -> std::io::Result<()> {
    let mut output = BufWriter::new(output);
    while let Some(next) = queue.recv().await {
        if let Outgoing::Message(message) = &next {
            output.write_all(format!("{message}\n").as_bytes()).await?;
        }
        if queue.is_empty() || matches!(next, Outgoing::Flush(_)) {
            output.flush().await?;
        }
        if let Outgoing::Flush(done) = next {
            let _nobody_waits = done.send(());
        }
    }
    Ok(())
}
