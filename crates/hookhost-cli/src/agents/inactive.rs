//! The hooks of a plugin that an agent cannot carry.

use hookhost::PluginReport;
use hookhost_bridge::Agent;

use super::forwarder;

/// Who runs the plugins.
#[derive(Clone, Copy)]
pub(crate) enum Carrier {
    Hooks(Agent),
    Forwarder,
}

impl Carrier {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let with_hooks = Agent::ALL.iter().copied().map(Self::Hooks);
        with_hooks.chain([Self::Forwarder])
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Hooks(agent) => agent.name(),
            Self::Forwarder => forwarder::AGENT,
        }
    }

    /// Each hook that never runs or has no effect, with the reason.
    pub(crate) fn inactive(self, plugin: &PluginReport) -> Vec<(&str, &'static str)> {
        let why = |hook: &str| match self {
            Self::Hooks(agent) => agent.why_inactive(hook),
            Self::Forwarder => forwarder::why_inactive(plugin, hook),
        };
        let hooks = plugin.hooks.iter().map(String::as_str);
        hooks.filter_map(|hook| Some((hook, why(hook)?))).collect()
    }
}
