//! What agents' hooks run of the plugins that `check` loads, which asks for no trust.

use hookhost::discovery::{Environment, Plan, Settings, SkipReason};
use hookhost::{Builder, PluginReport};

/// The plan that the hooks go by.
pub(super) struct Approval(Result<Plan, hookhost::Error>);

impl Approval {
    pub(super) fn of(builder: Builder) -> Self {
        Self(builder.require_trust(true).plan())
    }

    /// The edits of a pinned project that the hooks do not run yet.
    pub(super) fn waiting(&self) -> Option<String> {
        hookhost::pin::waiting(self.0.as_ref().ok()?)
    }

    /// Why the hooks do not run `plugin`, if they do not.
    pub(super) fn why_off(&self, plugin: &PluginReport) -> Option<String> {
        plugin.origin.as_ref().filter(|it| it.is_project())?;
        let cause = match &self.0 {
            Ok(plan) if runs(plan, plugin) => return None,
            Ok(plan) => lack(plan),
            Err(error) => error.to_string(),
        };
        Some(format!("agents' hooks leave it out: {cause}"))
    }
}

fn runs(plan: &Plan, plugin: &PluginReport) -> bool {
    // The user's own config may list it too.
    let has_source = (plan.plugins.iter()).any(|it| plugin.source.as_ref() == Some(&it.source));
    // A pinned project runs from a copy.
    let plugins = plan.plugins.iter().map(|it| (&it.id, &it.origin));
    let mut all = plugins.chain(plan.tools.iter().map(|it| (&it.id, &it.origin)));
    has_source || all.any(|(id, origin)| *id == plugin.id && origin.is_project())
}

fn lack(plan: &Plan) -> String {
    let hidden_trust = SkipReason::Redirected("XDG_DATA_HOME");
    if plan.skipped.iter().any(|it| it.reason == hidden_trust) {
        return hidden_trust.to_string();
    }
    match plan.pin.is_some() || Settings::requiring_pins(&Environment::from_process()).is_some() {
        true => "it is not pinned. Read it, then run `hookhost trust --pin`".into(),
        false => "it is not trusted. Read it, then run `hookhost trust`".into(),
    }
}
