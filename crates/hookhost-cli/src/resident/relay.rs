//! Custom tools that run in a resident host, so that they share their plugin with its hooks.
//!
//! An agent gives its MCP servers other variables than its hooks, and may give them other flags, so
//! a server cannot work out which host is the hooks'. It offers each call to all of the project's,
//! and the one that the hook announced it to takes it.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::future::BoxFuture;
use hookhost_bridge::{Bridge, ToolQuery, ToolReply, Toolbox};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedReadHalf;
use tokio::time::timeout;

use super::client::{ATTEMPTS, Client};
use super::place::Place;
use super::protocol::{self, Reply, ToolHeader};

type Outcome = Result<ToolReply, String>;

/// Who has the tools when no hook has announced a call.
pub(crate) enum Fallback {
    /// This process.
    Own(Bridge),
    /// The host that took the latest call, or else the one that a hook with our flags would get.
    Resident(Arc<Client>),
}

pub(crate) struct Relay {
    place: Place,
    fallback: Fallback,
    header: ToolHeader,
    /// How long a host may take to accept a query.
    patience: Duration,
    /// The socket of the host that took the latest call.
    followed: Mutex<Option<String>>,
}

impl Toolbox for Relay {
    fn ask<'a>(&'a self, query: &'a ToolQuery) -> BoxFuture<'a, Outcome> {
        Box::pin(async move {
            if let ToolQuery::Call(call) = query
                && let Some(outcome) = self.offer(&ToolQuery::Claim(call.clone())).await
            {
                return outcome;
            }
            match &self.fallback {
                Fallback::Own(bridge) => bridge.ask(query).await,
                Fallback::Resident(client) => self.ask_resident(client, query).await,
            }
        })
    }
}

impl Relay {
    pub(crate) fn new(
        place: Place,
        fallback: Fallback,
        is_required: bool,
        patience: Duration,
    ) -> Self {
        Self {
            place,
            fallback,
            header: ToolHeader { is_required },
            patience,
            followed: Mutex::default(),
        }
    }

    /// The outcome from the host that takes this claim, if one does.
    async fn offer(&self, claim: &ToolQuery) -> Option<Outcome> {
        for socket in self.place.sockets() {
            match self.ask_at(&socket, claim).await {
                None | Some(Ok(ToolReply::Unknown)) => {}
                outcome => {
                    *self.followed() = Some(socket);
                    return outcome;
                }
            }
        }
        None
    }

    async fn ask_resident(&self, client: &Arc<Client>, query: &ToolQuery) -> Outcome {
        let followed = self.followed().clone();
        if let Some(socket) = followed
            && let Some(outcome) = self.ask_at(&socket, query).await
        {
            return outcome;
        }
        let unusable = |cause: io::Error| {
            let place = self.place.path().display();
            format!("cannot use the resident host in {place}: {cause}")
        };
        // Looking starts no host, or none could ever stop.
        if matches!(query, ToolQuery::Look) {
            let socket = client.own_socket().map_err(unusable)?;
            return (self.ask_at(&socket, query).await).unwrap_or_else(|| Err(self.unanswered()));
        }
        for _ in 0..ATTEMPTS {
            let client = client.clone();
            let started = tokio::task::spawn_blocking(move || client.connect_for_tools()).await;
            let host = started.unwrap_or_else(|cause| Err(cause.into()));
            if let Some(outcome) = self.talk(host.map_err(unusable)?, query).await {
                return outcome;
            }
        }
        Err(self.unanswered())
    }

    async fn ask_at(&self, socket: &str, query: &ToolQuery) -> Option<Outcome> {
        self.talk(self.place.connect(socket).ok()?, query).await
    }

    /// `None` if the host did not take the query. A tool that may have run is never run again.
    async fn talk(
        &self,
        host: std::os::unix::net::UnixStream,
        query: &ToolQuery,
    ) -> Option<Outcome> {
        host.set_nonblocking(true).ok()?;
        let (replies, mut requests) = UnixStream::from_std(host).ok()?.into_split();
        let mut replies = BufReader::new(replies).lines();
        let send = async {
            let lines = [protocol::line(&self.header)?, protocol::line(query)?];
            requests.write_all(&lines.concat()).await?;
            requests.shutdown().await
        };
        timeout(self.patience, send).await.ok()?.ok()?;
        match timeout(self.patience, next(&mut replies)).await {
            Ok(Some(Reply::Taken)) => {}
            Ok(_) => return None,
            // It may be just about to start the tool.
            Err(_) => return Some(Err(self.unanswered())),
        }
        Some(match next(&mut replies).await {
            Some(Reply::Tools(outcome)) => outcome,
            _ => Err(self.unanswered()),
        })
    }

    fn followed(&self) -> std::sync::MutexGuard<'_, Option<String>> {
        self.followed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unanswered(&self) -> String {
        format!(
            "the resident host of hookhost gave no answer, so the tool may have done part of its \
             work; see {}, and run `hookhost stop` if it stays so",
            self.place.log_path().display()
        )
    }
}

async fn next(replies: &mut Lines<BufReader<OwnedReadHalf>>) -> Option<Reply> {
    protocol::parse(replies.next_line().await.ok()??.as_bytes()).ok()
}
