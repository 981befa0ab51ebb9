//! The plugins' hooks that the agent cannot carry.

use std::sync::atomic::Ordering::Relaxed;

use crate::agents::respond::Exchange;

impl Exchange<'_> {
    /// Logs them when a session starts, which may be another agent's, and when plugins have loaded.
    pub(super) fn log_inactive_hooks(&self) {
        let loads = self.bridge.host.loads();
        let are_new = self.bridge.surveyed.swap(loads, Relaxed) != loads;
        if !are_new && !self.message.starts_session() {
            return;
        }
        let Some(agent) = self.event.sender else {
            return;
        };
        for plugin in self.bridge.host.plugins() {
            for hook in &plugin.hooks {
                if let Some(reason) = agent.why_inactive(hook) {
                    let text = format!("`{hook}` is inactive under {}: {reason}", agent.title());
                    self.bridge
                        .sessions
                        .reports()
                        .log_once(Some(&plugin.id), &text);
                }
            }
        }
    }
}
