//! What the client is told without asking: that the tools have changed, and the host's notices.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::{Peer, RoleServer};
use tokio::sync::watch;

use super::toolbox::{ToolQuery, ToolReply, Toolbox};

/// How often an idle server looks for edits.
const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct News {
    toolbox: Arc<dyn Toolbox>,
    /// The digest of the tools at the last look.
    tools: Mutex<Option<String>>,
    /// The notices that stood at the last look. One is told again only if it went and came back.
    standing: Mutex<Vec<String>>,
    /// Few clients show a server's log, so each notice also goes with the next tool result.
    untold: Mutex<Vec<String>>,
    pub(super) tools_changed: watch::Sender<()>,
}

impl News {
    pub(super) fn new(toolbox: Arc<dyn Toolbox>) -> Self {
        Self {
            toolbox,
            tools: Mutex::default(),
            standing: Mutex::default(),
            untold: Mutex::default(),
            tools_changed: watch::Sender::default(),
        }
    }

    /// Follows the plugins' files for as long as it is polled.
    pub(super) async fn follow(&self, client: &Peer<RoleServer>) {
        loop {
            self.look(client).await;
            tokio::time::sleep(INTERVAL).await;
        }
    }

    /// Picks up edits, and tells the client what is new.
    pub(super) async fn look(&self, client: &Peer<RoleServer>) {
        let standing = self.toolbox.ask(&ToolQuery::Look).await;
        let Ok(ToolReply::Standing { tools, mut notices }) = standing else {
            return;
        };
        let before = std::mem::replace(&mut *self.standing.lock(), notices.clone());
        self.untold.lock().retain(|it| notices.contains(it));
        notices.retain(|it| !before.contains(it));
        self.untold.lock().extend(notices.clone());
        let before = self.tools.lock().replace(tools.clone());
        log(client, &notices).await;
        if before.is_some_and(|before| before != tools) {
            self.tools_changed.send_replace(());
            // From the protocol of 2026 on, a client subscribes instead.
            if self.tools_changed.is_closed() {
                let _client_left = client.notify_tool_list_changed().await;
            }
        }
    }

    pub(super) fn take_untold(&self) -> Vec<String> {
        std::mem::take(&mut self.untold.lock())
    }
}

#[expect(deprecated, reason = "MCP has nothing else that is meant for the user")]
pub(super) async fn log(client: &Peer<RoleServer>, notices: &[String]) {
    use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam};
    for notice in notices {
        let record = LoggingMessageNotificationParam::new(LoggingLevel::Error, (**notice).into());
        let _client_left = client.notify_logging_message(record).await;
    }
}
