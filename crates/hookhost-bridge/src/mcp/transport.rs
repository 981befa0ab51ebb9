//! MCP's messages on a pair of streams. The SDK's own transport leaves a request that it cannot
//! read unanswered, and its caller waiting.

use std::io;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::json;
use crate::rpc::lines::Lines;
use crate::rpc::outbox::Outbox;
use crate::rpc::wire::{self, Fault, INVALID_PARAMS, INVALID_REQUEST, Id, Incoming, Line};

pub(super) struct Transport {
    outbox: Outbox,
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    _reader: AbortOnDropHandle<()>,
}

impl Transport {
    pub(super) fn new(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        limits: hookhost::Limits,
    ) -> Self {
        let (outbox, (sender, messages)) = (Outbox::new(output), mpsc::channel(1));
        let (replies, mut lines) = (outbox.clone(), Lines::new(input, limits.max_payload));
        let reader = tokio::spawn(async move {
            while let Some(line) = lines.next().await {
                replies.has_room().await;
                let line = line.map_err(|fault| (Id::null(), fault));
                match line.and_then(|line| parse(&line, limits.max_depth)) {
                    Ok(Some(message)) => _ = sender.send(message).await,
                    Ok(None) => {}
                    Err((id, fault)) => replies.send(wire::response(&id, Err(fault))).await,
                }
            }
            replies.flush().await;
        });
        Self {
            outbox,
            messages,
            _reader: AbortOnDropHandle::new(reader),
        }
    }
}

/// `None` for a message that cannot be read and needs no answer.
fn parse(line: &[u8], max_depth: usize) -> Result<Option<ClientJsonRpcMessage>, (Id, Fault)> {
    let Line {
        mut messages,
        is_batch,
    } = Line::parse(line);
    let id = match messages.pop() {
        _ if is_batch => {
            let fault = Fault::new(INVALID_REQUEST, "MCP has no batches; send one to a line");
            return Err((Id::null(), fault));
        }
        Some(Incoming::Invalid(id, fault)) => return Err((id, fault)),
        Some(Incoming::Request(request)) => request.id,
        Some(Incoming::Response(..)) | None => None,
    };
    let message = json::parse(&json::mended(line), max_depth);
    match id {
        None => Ok(message.ok()),
        Some(id) if serde_json::from_str::<RequestId>(id.text()).is_err() => {
            let why = "`id` must be a string or an integer of 64 bits";
            Err((id, Fault::new(INVALID_REQUEST, why)))
        }
        Some(id) => (message.map(Some)).map_err(|cause| (id, Fault::new(INVALID_PARAMS, cause))),
    }
}

impl rmcp::transport::Transport<RoleServer> for Transport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outbox = self.outbox.clone();
        async move {
            outbox.send(serde_json::to_string(&message)?).await;
            outbox.flush().await;
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
