//! The `config` hook, in which plugins set themselves up.

use hookhost::HookKind;
use hookhost::hooks::Config;

use crate::Bridge;

impl Bridge {
    /// Runs it before plugins that have just loaded hear anything else, or run a tool.
    pub(crate) async fn configure(&self) {
        let mut configured = self.configured.lock().await;
        let loads = self.host.loads();
        if configured.replace(loads) == Some(loads) || !self.host.listens(HookKind::Config) {
            return;
        }
        let before = self.host.config().as_object().cloned().unwrap_or_default();
        let mut hook = Config::new(before.clone());
        let hearing = self.hear(&mut hook).await;
        let reports = self.sessions.reports();
        for notice in &hearing.verdict.notices {
            reports.show("hookhost", &format!("hookhost: {notice}"));
        }
        let changed = (hook.config().iter()).filter(|(key, it)| before.get(*key) != Some(it));
        let changed = Vec::from_iter(changed.map(|(key, _)| format!("`{key}`"))).join(", ");
        hearing.close(&mut hook, changed.is_empty());
        if !changed.is_empty() {
            let fault = format!(
                "what `config` hooks set in {changed} had no effect: only OpenCode reads its config"
            );
            reports.log_once(None, &fault);
        }
    }
}
