//! What the plugins need of an agent.

use hookhost::PluginReport;

use crate::agents::survey::Survey;
use crate::agents::target::Target;
use crate::terminal::plain;

impl Survey {
    /// Why there may be more plugins than have loaded.
    pub(super) fn gap(&self) -> Option<String> {
        if let Some(cause) = &self.failure {
            return Some(format!("The plugins did not load: {}", plain(cause)));
        }
        if self.waits_for_trust() {
            return Some("This project's plugins wait for trust".into());
        }
        let failed = self.plugins.iter().filter(|it| it.error.is_some());
        let failed = Vec::from_iter(failed.map(|it| plain(&it.id))).join(", ");
        (!failed.is_empty()).then(|| format!("`hookhost check` says why {failed} did not load"))
    }

    /// A line that names the hooks which the agent cannot carry, if there are any.
    pub(super) fn inactive_under(&self, target: Target) -> Option<String> {
        let carrier = target.carrier();
        let of_plugin = |plugin: &PluginReport| {
            let hooks = Vec::from_iter(carrier.inactive(plugin).into_iter().map(|it| it.0));
            (!hooks.is_empty()).then(|| plain(format!("{} ({})", plugin.id, hooks.join(", "))))
        };
        let plugins = Vec::from_iter(self.plugins.iter().filter_map(of_plugin));
        (!plugins.is_empty()).then(|| {
            format!(
                "{} leaves hooks inactive in {}. `hookhost check --agent {}` says why.",
                target.title(),
                plugins.join(", "),
                target.name()
            )
        })
    }

    pub(super) fn has_tools(&self) -> bool {
        self.plugins.iter().any(|it| !it.tools.is_empty())
    }
}
