//! What the client is told without asking: that the tools have changed, and the host's notices.

use std::time::Duration;

use hookhost::Host;
use parking_lot::Mutex;
use rmcp::{Peer, RoleServer};
use tokio::sync::watch;

/// How often an idle server looks for edits.
const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct News {
    /// The notices that stood at the last look. One is told again only if it went and came back.
    standing: Mutex<Vec<String>>,
    /// Few clients show a server's log, so each notice also goes with the next tool result.
    untold: Mutex<Vec<String>>,
    pub(super) tools_changed: watch::Sender<()>,
}

impl News {
    /// Follows the plugins' files for as long as it is polled.
    pub(super) async fn follow(&self, host: &Host, client: &Peer<RoleServer>) {
        let mut tools = host.tools();
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.look(host, client).await;
            let now = host.tools();
            if std::mem::replace(&mut tools, now) != tools {
                self.tools_changed.send_replace(());
                // From the protocol of 2026 on, a client subscribes instead.
                if self.tools_changed.is_closed() {
                    let _client_left = client.notify_tool_list_changed().await;
                }
            }
        }
    }

    /// Picks up edits, and logs the notices that are new.
    pub(super) async fn look(&self, host: &Host, client: &Peer<RoleServer>) {
        let _among_the_notices = host.refresh().await;
        let mut notices = host.notices();
        let before = std::mem::replace(&mut *self.standing.lock(), notices.clone());
        self.untold.lock().retain(|it| notices.contains(it));
        notices.retain(|it| !before.contains(it));
        self.untold.lock().extend(notices.clone());
        log(client, &notices).await;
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
