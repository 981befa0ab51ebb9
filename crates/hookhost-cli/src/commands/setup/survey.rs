//! What the plugins need of an agent, which shows only once they have loaded.

use hookhost::PluginReport;
use hookhost::discovery::SkipReason;

use crate::agents::describe;
use crate::agents::target::Target;
use crate::app::{App, with_host};
use crate::terminal::{log, plain};

#[derive(Default)]
pub(super) struct Survey {
    plugins: Vec<PluginReport>,
    /// Why there may be more than those.
    pub(super) gap: Option<String>,
}

impl Survey {
    /// Loads the plugins that the agent's hooks would run here, and so none that waits for trust.
    pub(super) fn take(app: &App) -> Self {
        let _left_to_check = log::divert(drop);
        let survey = app.block_on(async {
            let builder = app.builder()?.strict(false).require_trust(true);
            with_host(builder, async |host| {
                let (plugins, skipped) = (host.plugins(), host.skipped());
                let failed = plugins.iter().filter(|it| it.error.is_some());
                let failed = Vec::from_iter(failed.map(|it| plain(&it.id))).join(", ");
                let gap = match skipped.iter().any(|it| it.reason == SkipReason::Untrusted) {
                    true => Some("This project's plugins wait for trust".to_owned()),
                    false => (!failed.is_empty())
                        .then(|| format!("`hookhost check` says why {failed} did not load")),
                };
                Ok(Self { plugins, gap })
            })
            .await
        });
        survey.unwrap_or_else(|error| Self {
            plugins: Vec::new(),
            gap: Some(format!(
                "The plugins did not load: {}",
                plain(describe(&error))
            )),
        })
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
