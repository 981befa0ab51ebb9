//! The `config` hook, in which plugins set themselves up.

use hookhost::HookKind;
use hookhost::hooks::Config;

use crate::agents::respond::Exchange;

impl Exchange<'_> {
    /// Runs it before plugins that have just loaded hear anything else.
    pub(super) async fn configure(&mut self) {
        let (bridge, host) = (self.bridge, &self.bridge.host);
        let mut configured = bridge.configured.lock().await;
        let loads = host.loads();
        if configured.replace(loads) == Some(loads) {
            return;
        }
        self.log_inactive_hooks();
        if !host.listens(HookKind::Config) {
            return;
        }
        let before = host.config().as_object().cloned().unwrap_or_default();
        let mut hook = Config::new(before.clone());
        let hearing = self.hear(&mut hook).await;
        let changed = (hook.config().iter()).filter(|(key, it)| before.get(*key) != Some(it));
        let changed = Vec::from_iter(changed.map(|(key, _)| format!("`{key}`")));
        hearing.close(&mut hook, changed.is_empty());
        if !changed.is_empty() {
            self.log_once(format_args!(
                "what `config` hooks set in {} had no effect: {} does not read OpenCode's config",
                changed.join(", "),
                self.agent.title
            ));
        }
    }

    pub(super) fn log_inactive_hooks(&self) {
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
